#define MASM_KEEP_CALLERS_LINE
#include <stubscope/x86_64/shorthand.h>

#include "stubgen/unwind.h"
#include "stubgen/x86_64/relocation.h"

enum {
    WORD = 8,
    FRAME_LINK = 2 * WORD, /* the saved rbp and the return address */
    RED_ZONE = 128,
};

static uint8_t dwarf(struct x64_gpr reg) {
    static const uint8_t first_eight[] = {0, 2, 1, 3, 7, 6, 4, 5};
    return reg.code < 8 ? first_eight[reg.code] : reg.code;
}

static bool is_callee_saved(struct x64_gpr reg) {
    return reg.code == X64_RBX || reg.code == X64_RBP || reg.code >= X64_R12;
}

void x64_inside_frame(struct masm *a) {
    masm_unwind_saved_again(a);
    masm_unwind_cfa(a, dwarf(rbp), FRAME_LINK);
    masm_unwind_saved(a, dwarf(rbp), -FRAME_LINK);
}

static void outside_frame(struct masm *a) {
    masm_unwind_cfa(a, dwarf(rsp), WORD);
    masm_unwind_restored(a, dwarf(rbp));
}

void x64_macro_enter(struct masm *a) {
    stubgen_unwind_frame_entered(a);
    ASM(pushq, rbp);
    masm_unwind_cfa(a, dwarf(rsp), FRAME_LINK);
    masm_unwind_saved(a, dwarf(rbp), -FRAME_LINK);
    ASM(movq, rbp, rsp);
    masm_unwind_cfa(a, dwarf(rbp), FRAME_LINK);
}

void x64_macro_leave(struct masm *a) {
    ASM(leaveq);
    outside_frame(a);
}

void x64_macro_return(struct masm *a, bool is_leaf) {
    if (is_leaf)
        ASM(popq, rbp);
    else
        ASM(leaveq);
    outside_frame(a);
    ASM(ret, 0);
    ASM(inside_frame);
}

void x64_macro_save(struct masm *a, struct x64_gpr reg, int64_t offset) {
    ASM(movq, mem(rbp, offset), reg);
    masm_unwind_saved(a, dwarf(reg), (int32_t)(offset - FRAME_LINK));
}

void x64_macro_restore(struct masm *a, struct x64_gpr reg, int64_t offset) {
    ASM(movq, reg, mem(rbp, offset));
    masm_unwind_restored(a, dwarf(reg));
}

void x64_macro_push(struct masm *a, struct x64_gpr reg) {
    ASM(pushq, reg);
    masm_unwind_pushed(a, WORD);
    if (is_callee_saved(reg))
        stubgen_unwind_register_pushed(a, dwarf(reg), 0);
}

void x64_macro_pop(struct masm *a, struct x64_gpr reg) {
    ASM(popq, reg);
    stubgen_unwind_register_popped(a, dwarf(reg), 0);
    masm_unwind_pushed(a, -WORD);
}

void x64_macro_move_value(struct masm *a, struct x64_gpr to, struct masm_value value) {
    if (value.is_register && value.register_code != to.code)
        ASM(movq, to, (struct x64_gpr){value.register_code});
    else if (!value.is_register && (uint64_t)value.constant <= UINT32_MAX)
        ASM(movl, to, value.constant);
    else if (!value.is_register)
        ASM(movq, to, value.constant);
}

void x64_macro_add_value(struct masm *a, struct x64_gpr to, struct masm_value value) {
    if (value.is_register)
        ASM(addq, to, (struct x64_gpr){value.register_code});
    else
        ASM(incrementq, to, value.constant);
}

void x64_macro_far(struct masm *a, enum x64_branch branch, uintptr_t target) {
    masm_mark_instruction(a);
    ASM(movabsq, r11, target);
    x64_branch_to_register(masm_room(a), branch, CC_OVERFLOW, r11);
    masm_relocate_to_address(a, branch == X64_BRANCH_CALL ? RELOCATE_FAR_CALL : RELOCATE_FAR_JUMP,
                             target);
}

void x64_macro_increment(struct masm *a, x64_opcode width, struct x64_mem to, int64_t by) {
    if (by == 1 || by == -1)
        x64_encode_digit(masm_room(a), width | X64_DIGIT(by < 0) | 0xff, to, X64_NO_IMMEDIATE);
    else if (by != 0)
        x64_alu_immediate(masm_room(a), width, to, by);
}

static void move_stack(struct masm *a, int32_t bytes) {
    ASM(leaq, rsp, mem(rsp, -bytes));
    masm_unwind_pushed(a, bytes);
}

void x64_macro_count_if(struct masm *a, enum x64_condition condition, uint64_t *counter) {
    LABEL(not_counted);
    ASM(jccb, x64_negate(condition), not_counted);
    move_stack(a, RED_ZONE);
    ASM(push, r11);
    ASM(pushfq);
    masm_unwind_pushed(a, WORD);
    ASM(load_address, r11, counter);
    ASM(lock);
    ASM(incq, mem(r11, 0));
    ASM(popfq);
    masm_unwind_pushed(a, -WORD);
    ASM(pop, r11);
    move_stack(a, -RED_ZONE);
    ASM(bind, not_counted);
}

/* Code may stop with the stack at any alignment. */
__attribute__((force_align_arg_pointer)) static void report_stop(const char *message) {
    fprintf(stderr, "generated code stopped: %s\n", message);
}

void x64_macro_stop(struct masm *a, const char *message) {
    ASM(comment, "stop: %s", message);
    ASM(load_address, arg0, message);
    ASM(call_far, report_stop);
    ASM(ud2);
}
