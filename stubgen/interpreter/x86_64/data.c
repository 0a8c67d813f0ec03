/* Templates that move values: constants, locals, arrays, the stack and static fields. */
#include "stubgen/interpreter/x86_64/templates.h"

#define cache_entry_member(member) \
    mem_index_at(cp_cache, rcx, 8, offsetof(struct cp_cache_entry, member))

static void floating_constant(struct masm *a, bool is_double, int value) {
    float single = (float)value;
    double wide = value;
    if (value == 0)
        ASM(xorps, xmm0, xmm0);
    else if (is_double)
        ASM(movsd, xmm0, mem_label(masm_data(a, &wide, sizeof wide)));
    else
        ASM(movss, xmm0, mem_label(masm_data(a, &single, sizeof single)));
}

void stubgen_x64_constant(struct masm *a, const struct template_context *t) {
    int opcode = (int)t->opcode;
    if (opcode == BC_sipush)
        ASM(movswl, rax, operand(1));
    else if (opcode == BC_bipush)
        ASM(movsbl, rax, operand(1));
    else if (opcode >= BC_dconst_0)
        floating_constant(a, true, opcode - BC_dconst_0);
    else if (opcode >= BC_fconst_0)
        floating_constant(a, false, opcode - BC_fconst_0);
    else if (opcode >= BC_lconst_0)
        ASM(movl, rax, opcode - BC_lconst_0);
    else
        ASM(movl, rax, opcode == BC_aconst_null ? 0 : opcode - BC_iconst_0);
}

/* Loads rcx, so that cache_entry_member() addresses the operand's entry. */
static void find_cache_entry(struct masm *a, const struct template_context *t) {
    _Static_assert(sizeof(struct cp_cache_entry) == 5 * 8,
                   "an entry is addressed by two scaled indices");
    if (t->bytecode->length == 2)
        ASM(movzbl, rcx, operand(1));
    else
        ASM(movzwl, rcx, operand(1));
    ASM(leal, rcx, mem_index(rcx, rcx, 4));
}

void stubgen_x64_load_from_cache(struct masm *a, const struct template_context *t) {
    find_cache_entry(a, t);
    ASM(comment, "into both registers: the entry's dispatch table selects one");
    ASM(movq, rax, cache_entry_member(bits));
    ASM(movsd, xmm0, cache_entry_member(bits));
    ASM(movq, next_table, cache_entry_member(dispatch));
    stubgen_x64_dispatch_via_table(t);
}

void stubgen_x64_putstatic(struct masm *a, const struct template_context *t) {
    find_cache_entry(a, t);
    ASM(movq, rax, stack_slot(0));
    ASM(addq, rsp, cache_entry_member(stack_bytes));
    ASM(comment, "narrow to the field's type");
    ASM(andq, rax, cache_entry_member(mask));
    ASM(xorq, rax, cache_entry_member(sign));
    ASM(subq, rax, cache_entry_member(sign));
    ASM(movq, cache_entry_member(bits), rax);
}

void stubgen_x64_invokestatic(struct masm *a, const struct template_context *t) {
    find_cache_entry(a, t);
    ASM(call, cache_entry_member(entry));
    stubgen_x64_dispatch_via_table(t);
}

static struct x64_mem find_local(struct masm *a, const struct template_context *t) {
    const int64_t locals = offsetof(struct interpreter_frame, slots);
    if (t->bytecode->length == 1)
        return mem(rbp, locals + implied_local(t->opcode) * SLOT);
    if (t->is_wide)
        ASM(movzwl, rcx, operand(2));
    else
        ASM(movzbl, rcx, operand(1));
    return mem_index_at(rbp, rcx, SLOT, locals);
}

void stubgen_x64_load(struct masm *a, const struct template_context *t) {
    stubgen_x64_load_tos(a, t->bytecode->out, find_local(a, t));
}

void stubgen_x64_store(struct masm *a, const struct template_context *t) {
    stubgen_x64_store_tos(a, t->bytecode->in, find_local(a, t));
}

void stubgen_x64_iinc(struct masm *a, const struct template_context *t) {
    struct x64_mem local = find_local(a, t);
    if (t->is_wide)
        ASM(movswl, rdx, operand(4));
    else
        ASM(movsbl, rdx, operand(2));
    ASM(addl, local, rdx);
}

/* Takes the index from `index` and pops the array. Returns the element, once both are checked. */
static struct x64_mem find_element(struct masm *a, const struct template_context *t,
                                   struct x64_gpr index) {
    const char letter = t->bytecode->effect[0];
    uint32_t size = strchr("jd", letter) ? 8 : strchr("if", letter) ? 4 : letter == 'b' ? 1 : 2;
    ASM(movl, array_index, index);
    ASM(popq, array);
    ASM(testq, array, array);
    ASM(jcc, CC_ZERO, t->shared.throw_null_array);
    ASM(comment, "unsigned, so that a negative index is too large");
    ASM(cmpl, array_index, mem(array, offsetof(struct stub_array, length)));
    ASM(jcc, CC_ABOVE_EQUAL, t->shared.throw_bad_index);
    return mem_index_at(array, array_index, size, sizeof(struct stub_array));
}

void stubgen_x64_array_load(struct masm *a, const struct template_context *t) {
    struct x64_mem element = find_element(a, t, rax);
    if (t->opcode == BC_baload)
        ASM(movsbl, rax, element);
    else if (t->opcode == BC_caload)
        ASM(movzwl, rax, element);
    else if (t->opcode == BC_saload)
        ASM(movswl, rax, element);
    else
        stubgen_x64_load_tos(a, t->bytecode->out, element);
}

void stubgen_x64_array_store(struct masm *a, const struct template_context *t) {
    ASM(popq, rcx);
    struct x64_mem element = find_element(a, t, rcx);
    if (t->opcode == BC_bastore) {
        ASM(andl, rax, mem(array, offsetof(struct stub_array, store_mask)));
        ASM(movb, element, rax);
    } else if (t->opcode == BC_castore || t->opcode == BC_sastore) {
        ASM(movw, element, rax);
    } else {
        stubgen_x64_store_tos(a, t->bytecode->in, element);
    }
}

void stubgen_x64_array_length(struct masm *a, const struct template_context *t) {
    ASM(testq, rax, rax);
    ASM(jcc, CC_ZERO, t->shared.throw_null_array);
    ASM(movl, rax, mem(rax, offsetof(struct stub_array, length)));
}

void stubgen_x64_new_array(struct masm *a, const struct template_context *t) {
    ASM(movzbl, arg1, operand(1));
    ASM(movl, arg2, rax);
    call_runtime(a, stubgen_java_new_array);
    stubgen_x64_throw_if_pending(t);
}

void stubgen_x64_shuffle(struct masm *a, const struct template_context *t) {
    const struct x64_gpr held[MAX_SHUFFLED_SLOTS] = {rax, rcx, rdx, rsi};
    const char *effect = t->bytecode->effect, *colon = strchr(effect, ':');
    for (const char *letter = colon; letter > effect; letter--)
        ASM(popq, held[shuffled_slot(letter[-1])]);
    for (const char *letter = colon + 1; *letter; letter++)
        ASM(pushq, held[shuffled_slot(*letter)]);
}
