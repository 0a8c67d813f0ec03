/* The interpreter's macro assembler. What it emits is attributed to the calling template. */
#define MASM_KEEP_CALLERS_LINE
#include "stubgen/interpreter/x86_64/templates.h"

void stubgen_x64_load_tos(struct masm *a, enum tos_state state, struct x64_mem from) {
    if (is_floating(state))
        FLOATING(state == DTOS, mov, xmm0, from);
    else
        INTEGER(state != ITOS, mov, rax, from);
}

void stubgen_x64_store_tos(struct masm *a, enum tos_state state, struct x64_mem to) {
    if (is_floating(state))
        FLOATING(state == DTOS, mov, to, xmm0);
    else
        INTEGER(state != ITOS, mov, to, rax);
}

void stubgen_x64_pop(struct masm *a, enum tos_state state, struct x64_gpr to,
                     struct x64_xmm floating) {
    if (is_floating(state)) {
        FLOATING(state == DTOS, mov, floating, stack_slot(0));
        ASM(addq, rsp, tos_slots(state) * SLOT);
        return;
    }
    for (uint32_t i = 0; i < tos_slots(state); i++)
        ASM(popq, to);
}

static void dispatch(const struct template_context *t, enum tos_state state, uint32_t step,
                     enum edge edge) {
    struct masm *a = t->a;
    struct likely_successors likely = {0};
    if (t->bytecode && !t->is_wide)
        likely = stubgen_java_likely_successors(t->interpreter->loaded, t->opcode, edge);
    ASM(movzbl, rbx, operand(step));
    ASM(incrementq, bcp, step);
    for (size_t i = 0; i < likely.count; i++) {
        const struct bytecode *next = &classfile_bytecodes[likely.opcodes[i]];
        if (!can_enter(next, state))
            continue;
        ASM(comment, "is the next one %s?", next->name);
        ASM(cmpb, rbx, likely.opcodes[i]);
        ASM(jcc, CC_EQUAL, t->entries[likely.opcodes[i]][state]);
    }
    ASM(jmp, mem_index_at(thread, rbx, 8, table_offset(state)));
}

void stubgen_x64_dispatch_next(const struct template_context *t, enum tos_state state,
                               uint32_t step) {
    dispatch(t, state, step, EDGE_NEXT);
}

void stubgen_x64_dispatch_via_table(const struct template_context *t) {
    struct masm *a = t->a;
    ASM(movzbl, rbx, operand(t->bytecode->length));
    ASM(incrementq, bcp, t->bytecode->length);
    ASM(jmp, mem_index(next_table, rbx, 8));
}

void stubgen_x64_dispatch_target(const struct template_context *t) {
    dispatch(t, VTOS, 0, EDGE_TAKEN);
}

void stubgen_x64_call_runtime(struct masm *a, stub_code function) {
    ASM(movq, arg0, thread);
    ASM(movq, rbx, rsp);
    ASM(andq, rsp, -16);
    ASM(call_far, function);
    ASM(movq, rsp, rbx);
}

void stubgen_x64_throw_if_pending(const struct template_context *t) {
    struct masm *a = t->a;
    ASM(cmpq, in_thread(thread.pending_exception), 0);
    ASM(jcc, CC_NOT_EQUAL, t->shared.throw_exception);
}
