/* Which generator makes each bytecode's template, and the lead-in before it. */
#include "stubgen/interpreter/x86_64/templates.h"

static template_generator *const generators[OPCODE_COUNT] = {
    [BC_aconst_null... BC_sipush] = stubgen_x64_constant,
    [BC_ldc... BC_ldc2_w] = stubgen_x64_load_from_cache,
    [BC_iload... BC_aload_3] = stubgen_x64_load,
    [BC_iaload... BC_saload] = stubgen_x64_array_load,
    [BC_istore... BC_astore_3] = stubgen_x64_store,
    [BC_iastore... BC_sastore] = stubgen_x64_array_store,
    [BC_pop... BC_swap] = stubgen_x64_shuffle,
    [BC_iadd... BC_ladd] = stubgen_x64_integer_operation,
    [BC_fadd... BC_dadd] = stubgen_x64_floating_operation,
    [BC_isub... BC_lsub] = stubgen_x64_integer_operation,
    [BC_fsub... BC_dsub] = stubgen_x64_floating_operation,
    [BC_imul... BC_lmul] = stubgen_x64_integer_operation,
    [BC_fmul... BC_dmul] = stubgen_x64_floating_operation,
    [BC_idiv... BC_ldiv] = stubgen_x64_integer_division,
    [BC_fdiv... BC_ddiv] = stubgen_x64_floating_operation,
    [BC_irem... BC_lrem] = stubgen_x64_integer_division,
    [BC_frem... BC_drem] = stubgen_x64_floating_remainder,
    [BC_ineg... BC_dneg] = stubgen_x64_negate,
    [BC_ishl... BC_lushr] = stubgen_x64_shift,
    [BC_iand... BC_lxor] = stubgen_x64_integer_operation,
    [BC_iinc] = stubgen_x64_iinc,
    [BC_i2l... BC_i2s] = stubgen_x64_convert,
    [BC_lcmp] = stubgen_x64_lcmp,
    [BC_fcmpl... BC_dcmpg] = stubgen_x64_floating_compare,
    [BC_ifeq... BC_if_acmpne] = stubgen_x64_if,
    [BC_goto] = stubgen_x64_goto,
    [BC_tableswitch] = stubgen_x64_tableswitch,
    [BC_lookupswitch] = stubgen_x64_lookupswitch,
    [BC_ireturn... BC_return] = stubgen_x64_return,
    [BC_getstatic] = stubgen_x64_load_from_cache,
    [BC_putstatic] = stubgen_x64_putstatic,
    [BC_invokestatic] = stubgen_x64_invokestatic,
    [BC_newarray] = stubgen_x64_new_array,
    [BC_arraylength] = stubgen_x64_array_length,
    [BC_wide] = stubgen_x64_wide,
    [BC_ifnull... BC_ifnonnull] = stubgen_x64_if,
    [BC_goto_w] = stubgen_x64_goto,
};

static void lead_in(const struct template_context *t) {
    const struct masm_label *entries = t->entries[t->opcode];
    struct masm *a = t->a;
    ASM(inside_frame);
    if (t->bytecode->in != VTOS) {
        ASM(bind, entries[VTOS]);
        stubgen_x64_pop(MASM_HERE(a), t->bytecode->in, rax, xmm0);
        return;
    }
    ASM(bind, entries[FTOS]);
    ASM(movdl, rax, xmm0);
    ASM(jmpb, entries[ITOS]);
    ASM(bind, entries[DTOS]);
    ASM(movdq, rax, xmm0);
    ASM(bind, entries[LTOS]);
    ASM(pushq, rax);
    ASM(bind, entries[ITOS]);
    ASM(bind, entries[ATOS]);
    ASM(pushq, rax);
}

static void count(const struct template_context *t, const uint64_t *counter) {
    struct masm *a = t->a;
    ASM(inside_frame);
    ASM(incq, mem(thread, (const char *)counter - (const char *)t->interpreter));
}

static void body(const struct template_context *t) {
    struct masm *a = t->a;
    ASM(inside_frame);
    if (t->is_wide)
        stubgen_x64_pop(MASM_HERE(a), t->bytecode->in, rax, xmm0);
    if (t->opcode != BC_nop)
        generators[t->opcode](MASM_HERE(a), t);
}

const struct template_set *const stubgen_java_templates = &(const struct template_set){
    .shared = stubgen_x64_shared,
    .lead_in = lead_in,
    .count = count,
    .body = body,
    .dispatch_next = stubgen_x64_dispatch_next,
    .intrinsic = stubgen_x64_intrinsic,
    .method = stubgen_x64_method,
};
