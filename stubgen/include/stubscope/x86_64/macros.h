/* The macro assembler: conveniences that choose their instructions. What a macro emits is
 * attributed to the line that used it. */
#pragma once

#include <stubscope/x86_64/integer.h>

/* The portable core, spelled so that ASM() reaches it. */
#define x64_bind masm_bind
#define x64_align masm_align
#define x64_comment masm_comment

#define x64_movptr x64_movq
#define x64_leaptr x64_leaq
#define x64_addptr x64_addq
#define x64_subptr x64_subq
#define x64_andptr x64_andq
#define x64_orptr x64_orq
#define x64_xorptr x64_xorq
#define x64_cmpptr x64_cmpq
#define x64_testptr x64_testq
#define x64_shlptr x64_shlq
#define x64_shrptr x64_shrq
#define x64_xchgptr x64_xchgq
#define x64_cmpxchgptr x64_cmpxchgq

enum {
    X64_INTEGER_ARGUMENTS = 6,
    X64_FLOAT_ARGUMENTS = 8, /* xmm0 and up */
};

/* The register of a C function's integer argument. Past the last, one that instructions refuse. */
MASM_INLINE struct x64_gpr x64_argument(size_t index) {
    static const uint8_t codes[] = {X64_RDI, X64_RSI, X64_RDX, X64_RCX, X64_R8, X64_R9};
    return (struct x64_gpr){index < X64_INTEGER_ARGUMENTS ? codes[index] : UINT8_MAX};
}

/* Frames. Unwind rules follow the order of the code, not its jumps: a stub starts with none but the
 * return address on the stack, and these macros tell the unwinder of each change. */

/* push rbp; mov rbp, rsp. A stub that is called begins so: probes there are cheap and exact. */
#define x64_enter(a) x64_macro_enter(MASM_HERE(a))
/* Drops the frame. */
#define x64_leave(a) x64_macro_leave(MASM_HERE(a))
/* Drops the frame and returns. The code after it is inside the frame again, with its saves. */
#define x64_leave_and_return(a) x64_macro_return(MASM_HERE(a), false)
/* The same and quicker, where rsp has not moved since x64_enter. */
#define x64_leaf_return(a) x64_macro_return(MASM_HERE(a), true)
/* Emits nothing: the code from here runs inside a frame that x64_enter built elsewhere, or
 * before the x64_leave above; then with its saves. */
STUBGEN_API void x64_inside_frame(struct masm *a);
/* Stores a callee-saved register at [rbp + offset], and loads it again. */
#define x64_save(a, reg, offset) x64_macro_save(MASM_HERE(a), reg, offset)
#define x64_restore(a, reg, offset) x64_macro_restore(MASM_HERE(a), reg, offset)
/* pushq and popq with unwind rules, for code without a frame. Inside one, only x64_save
 * tells it where a callee-saved register lies. */
#define x64_push(a, reg) x64_macro_push(MASM_HERE(a), reg)
#define x64_pop(a, reg) x64_macro_pop(MASM_HERE(a), reg)

/* The shortest move of a constant or an address that leaves the flags alone. */
#define x64_load_constant(a, to, value) \
    x64_macro_move_value(MASM_HERE(a), to, masm_constant(X64_INTEGER(value)))
#define x64_load_address(a, to, pointer) x64_load_constant(a, to, (uintptr_t)(pointer))
/* With a struct masm_value: a register or a constant. */
#define x64_move_value(a, to, value) x64_macro_move_value(MASM_HERE(a), to, value)
#define x64_add_value(a, to, value) x64_macro_add_value(MASM_HERE(a), to, value)

/* To any address, through r11. The commit makes the branch a direct one where that reaches. */
#define x64_call_far(a, function) \
    x64_macro_far(MASM_HERE(a), X64_BRANCH_CALL, (uintptr_t)(function))
#define x64_jump_far(a, code) x64_macro_far(MASM_HERE(a), X64_BRANCH_JUMP, (uintptr_t)(code))

/* Adds a constant to a register or to memory in the shortest way. The flags are undefined. */
#define x64_incrementl(a, to, by) \
    x64_macro_increment(MASM_HERE(a), X64_L, X64_RM(gpr, to), X64_INTEGER(by))
#define x64_incrementq(a, to, by) \
    x64_macro_increment(MASM_HERE(a), X64_Q, X64_RM(gpr, to), X64_INTEGER(by))
#define x64_increment x64_incrementq

/* Atomically adds 1 to a uint64_t if the condition holds. Keeps registers, flags and red zone. */
#define x64_count_if(a, condition, counter) x64_macro_count_if(MASM_HERE(a), condition, counter)

/* For code that must not be reached: prints a string literal on standard error, and traps. */
#define x64_stop(a, message) x64_macro_stop(MASM_HERE(a), "" message)

STUBGEN_API void x64_macro_enter(struct masm *a);
STUBGEN_API void x64_macro_leave(struct masm *a);
STUBGEN_API void x64_macro_return(struct masm *a, bool is_leaf);
STUBGEN_API void x64_macro_save(struct masm *a, struct x64_gpr reg, int64_t offset);
STUBGEN_API void x64_macro_restore(struct masm *a, struct x64_gpr reg, int64_t offset);
STUBGEN_API void x64_macro_push(struct masm *a, struct x64_gpr reg);
STUBGEN_API void x64_macro_pop(struct masm *a, struct x64_gpr reg);
STUBGEN_API void x64_macro_move_value(struct masm *a, struct x64_gpr to, struct masm_value value);
STUBGEN_API void x64_macro_add_value(struct masm *a, struct x64_gpr to, struct masm_value value);
STUBGEN_API void x64_macro_far(struct masm *a, enum x64_branch branch, uintptr_t target);
STUBGEN_API void x64_macro_increment(struct masm *a, x64_opcode width, struct x64_mem to,
                                     int64_t by);
STUBGEN_API void x64_macro_count_if(struct masm *a, enum x64_condition condition,
                                    uint64_t *counter);
STUBGEN_API void x64_macro_stop(struct masm *a, const char *message);
