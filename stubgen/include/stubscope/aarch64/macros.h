/* The macro assembler: conveniences that choose their instructions. What a macro emits is
 * attributed to the line that used it. x16 and x17 are the macros' scratch registers, as they are a
 * linker's.
 */
#pragma once

#include <stubscope/aarch64/integer.h>

/* The portable core, spelled so that ASM() reaches it. */
#define a64_bind masm_bind
#define a64_align masm_align
#define a64_comment masm_comment

#define a64_movptr a64_mov
#define a64_addptr a64_add
#define a64_subptr a64_sub
#define a64_andptr a64_and
#define a64_cmpptr a64_cmp
#define a64_ldrptr a64_ldr
#define a64_strptr a64_str

enum {
    A64_INTEGER_ARGUMENTS = 8,
    A64_FLOAT_ARGUMENTS = 8, /* v0 and up */
};

/* The register of a C function's integer argument. Past the last, one that instructions refuse. */
MASM_INLINE struct a64_gpr a64_argument(size_t index) {
    return (struct a64_gpr){index < A64_INTEGER_ARGUMENTS ? (uint8_t)index : UINT8_MAX};
}

/* Frames. Unwind rules follow the order of the code, not its jumps: a stub starts with its return
 * address in lr and nothing on the stack, and these macros tell the unwinder of each change. */

/* stp fp, lr, [sp, #-16]!; mov fp, sp. A stub that is called begins so. */
#define a64_enter(a) a64_macro_enter(MASM_HERE(a))
/* Drops the frame. */
#define a64_leave(a) a64_macro_leave(MASM_HERE(a))
/* Drops the frame and returns. The code after it is inside the frame again, with its saves. */
#define a64_leave_and_return(a) a64_macro_return(MASM_HERE(a), false)
/* The same and quicker, where sp has not moved since a64_enter. */
#define a64_leaf_return(a) a64_macro_return(MASM_HERE(a), true)
/* Emits nothing: the code from here runs inside a frame that a64_enter built elsewhere, or
 * before the a64_leave above; then with its saves. */
STUBGEN_API void a64_inside_frame(struct masm *a);
/* Stores two callee-saved registers of one kind at [fp + offset], and loads them again. */
// clang-format off
#define a64_save(a, first, second, offset)                                                      \
    _Generic((first), struct a64_gpr: a64_macro_save, struct a64_vreg: a64_macro_save_doubles)( \
        MASM_HERE(a), first, second, offset)
#define a64_restore(a, first, second, offset)                                                   \
    _Generic((first), struct a64_gpr: a64_macro_restore,                                        \
             struct a64_vreg: a64_macro_restore_doubles)(MASM_HERE(a), first, second, offset)
// clang-format on
/* A pair, since sp stays aligned to 16. They record unwind rules in code without a frame. */
#define a64_push(a, first, second) a64_macro_push(MASM_HERE(a), first, second)
#define a64_pop(a, first, second) a64_macro_pop(MASM_HERE(a), first, second)

/* A constant or an address in one to four instructions. */
#define a64_load_constant(a, to, value) \
    a64_macro_move_value(MASM_HERE(a), to, masm_constant(A64_INTEGER(value)))
#define a64_load_address(a, to, pointer) a64_load_constant(a, to, (uintptr_t)(pointer))
/* With a struct masm_value: a register or a constant. */
#define a64_move_value(a, to, value) a64_macro_move_value(MASM_HERE(a), to, value)
#define a64_add_value(a, to, value) a64_macro_add_value(MASM_HERE(a), to, value)

/* To any address, through x16. The commit makes the branch a direct one where that reaches. */
#define a64_call_far(a, function) a64_macro_far(MASM_HERE(a), true, (uintptr_t)(function))
#define a64_jump_far(a, code) a64_macro_far(MASM_HERE(a), false, (uintptr_t)(code))

/* Adds any constant to a register, or to memory at an offset or an index. Keeps the flags. */
// clang-format off
#define A64_INCREMENT(width, a, to, by)                                                   \
    _Generic((to), struct a64_gpr: a64_macro_increment,                                   \
             struct a64_mem: a64_macro_increment_memory)(MASM_HERE(a), width, to, A64_INTEGER(by))
// clang-format on
#define a64_increment(...) A64_INCREMENT(A64_X, __VA_ARGS__)
#define a64_incrementw(...) A64_INCREMENT(A64_W, __VA_ARGS__)

/* Atomically adds 1 to a uint64_t if the condition holds. Keeps every register and the flags. */
#define a64_count_if(a, condition, counter) a64_macro_count_if(MASM_HERE(a), condition, counter)

/* For code that must not be reached: prints a string literal on standard error, and traps. */
#define a64_stop(a, message) a64_macro_stop(MASM_HERE(a), "" message)

STUBGEN_API void a64_macro_enter(struct masm *a);
STUBGEN_API void a64_macro_leave(struct masm *a);
STUBGEN_API void a64_macro_return(struct masm *a, bool is_leaf);
STUBGEN_API void a64_macro_save(struct masm *a, struct a64_gpr first, struct a64_gpr second,
                                int64_t offset);
STUBGEN_API void a64_macro_restore(struct masm *a, struct a64_gpr first, struct a64_gpr second,
                                   int64_t offset);
STUBGEN_API void a64_macro_save_doubles(struct masm *a, struct a64_vreg first,
                                        struct a64_vreg second, int64_t offset);
STUBGEN_API void a64_macro_restore_doubles(struct masm *a, struct a64_vreg first,
                                           struct a64_vreg second, int64_t offset);
STUBGEN_API void a64_macro_push(struct masm *a, struct a64_gpr first, struct a64_gpr second);
STUBGEN_API void a64_macro_pop(struct masm *a, struct a64_gpr first, struct a64_gpr second);
STUBGEN_API void a64_macro_move_value(struct masm *a, struct a64_gpr to, struct masm_value value);
STUBGEN_API void a64_macro_add_value(struct masm *a, struct a64_gpr to, struct masm_value value);
STUBGEN_API void a64_macro_far(struct masm *a, bool is_call, uintptr_t target);
STUBGEN_API void a64_macro_increment(struct masm *a, a64_bits width, struct a64_gpr to, int64_t by);
STUBGEN_API void a64_macro_increment_memory(struct masm *a, a64_bits width, struct a64_mem to,
                                            int64_t by);
STUBGEN_API void a64_macro_count_if(struct masm *a, enum a64_condition condition,
                                    uint64_t *counter);
STUBGEN_API void a64_macro_stop(struct masm *a, const char *message);
