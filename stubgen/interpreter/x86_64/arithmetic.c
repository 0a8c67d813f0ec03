/* Templates that compute. The right operand is cached, and the left one is on the stack. */
#include "stubgen/interpreter/x86_64/templates.h"

void stubgen_x64_integer_operation(struct masm *a, const struct template_context *t) {
    bool is_long = t->bytecode->in == LTOS;
    stubgen_x64_pop(a, t->bytecode->in, rdx, xmm1);
    switch (t->opcode - is_long) {
    case BC_iadd:
        INTEGER(is_long, add, rax, rdx);
        break;
    case BC_isub:
        INTEGER(is_long, sub, rdx, rax);
        INTEGER(is_long, mov, rax, rdx);
        break;
    case BC_imul:
        INTEGER(is_long, imul, rax, rdx);
        break;
    case BC_iand:
        INTEGER(is_long, and, rax, rdx);
        break;
    case BC_ior:
        INTEGER(is_long, or, rax, rdx);
        break;
    default:
        INTEGER(is_long, xor, rax, rdx);
    }
}

void stubgen_x64_integer_division(struct masm *a, const struct template_context *t) {
    bool is_long = t->bytecode->in == LTOS;
    LABEL(divide);
    INTEGER(is_long, mov, rcx, rax);
    stubgen_x64_pop(a, t->bytecode->in, rax, xmm0);
    INTEGER(is_long, test, rcx, rcx);
    ASM(jcc, CC_ZERO, t->shared.throw_division_by_zero);
    ASM(comment, "MIN_VALUE / -1 would trap, so x / -1 becomes -x / 1");
    INTEGER(is_long, cmp, rcx, -1);
    ASM(jccb, CC_NOT_EQUAL, divide);
    INTEGER(is_long, neg, rax);
    ASM(movl, rcx, 1);
    ASM(bind, divide);
    if (is_long)
        ASM(cqo);
    else
        ASM(cdq);
    INTEGER(is_long, idiv, rcx);
    if (t->opcode - is_long == BC_irem)
        INTEGER(is_long, mov, rax, rdx);
}

/* The processor masks the count as Java does. */
void stubgen_x64_shift(struct masm *a, const struct template_context *t) {
    bool is_long = t->bytecode->out == LTOS;
    ASM(movl, rcx, rax);
    stubgen_x64_pop(a, t->bytecode->out, rax, xmm0);
    if (t->opcode - is_long == BC_ishl)
        INTEGER(is_long, shl, rax, cl);
    else if (t->opcode - is_long == BC_ishr)
        INTEGER(is_long, sar, rax, cl);
    else
        INTEGER(is_long, shr, rax, cl);
}

void stubgen_x64_floating_operation(struct masm *a, const struct template_context *t) {
    bool is_double = t->bytecode->in == DTOS;
    ASM(movaps, xmm1, xmm0);
    stubgen_x64_pop(a, t->bytecode->in, rax, xmm0);
    if (t->opcode - is_double == BC_fadd)
        FLOATING(is_double, add, xmm0, xmm1);
    else if (t->opcode - is_double == BC_fsub)
        FLOATING(is_double, sub, xmm0, xmm1);
    else if (t->opcode - is_double == BC_fmul)
        FLOATING(is_double, mul, xmm0, xmm1);
    else
        FLOATING(is_double, div, xmm0, xmm1);
}

#define X87(is_double, mnemonic, at) ((is_double) ? ASM(mnemonic##l, at) : ASM(mnemonic##s, at))

/* SSE has no remainder. That of the x87 is exact, and truncates as Java's does. */
void stubgen_x64_floating_remainder(struct masm *a, const struct template_context *t) {
    enum {
        X87_INCOMPLETE = 0x400
    };
    enum tos_state state = t->bytecode->in;
    const struct x64_mem left = stack_slot(0), right = stack_slot(-1);
    LABEL(reduce);
    stubgen_x64_store_tos(a, state, right);
    X87(state == DTOS, fld, right);
    X87(state == DTOS, fld, left);
    ASM(bind, reduce);
    ASM(fprem);
    ASM(fnstsw_ax);
    ASM(testl, rax, X87_INCOMPLETE);
    ASM(jcc, CC_NOT_ZERO, reduce);
    X87(state == DTOS, fstp, left);
    X87(state == DTOS, fstp, right);
    stubgen_x64_pop(a, state, rax, xmm0);
}

void stubgen_x64_negate(struct masm *a, const struct template_context *t) {
    enum tos_state state = t->bytecode->in;
    const uint64_t sign[2] = {state == DTOS ? 1ULL << 63 : 1ULL << 31};
    if (is_floating(state))
        ASM(xorps, xmm0, mem_label(masm_data(a, sign, sizeof sign)));
    else
        INTEGER(state == LTOS, neg, rax);
}

/* The processor gives MIN_VALUE for all that does not fit. Java saturates, and makes NaN zero. */
static void truncate_floating(struct masm *a, bool from_double, bool to_long) {
    LABEL(fits);
    if (from_double)
        INTEGER(to_long, cvttsd2si, rax, xmm0);
    else
        INTEGER(to_long, cvttss2si, rax, xmm0);
    INTEGER(to_long, cmp, rax, 1);
    ASM(jccb, CC_NO_OVERFLOW, fits);
    ASM(xorl, rcx, rcx);
    ASM(xorps, xmm1, xmm1);
    FLOATING(from_double, ucomi, xmm0, xmm1);
    INTEGER(to_long, cmov, CC_PARITY, rax, rcx);
    ASM(jccb, CC_BELOW_EQUAL, fits);
    INTEGER(to_long, not, rax);
    ASM(bind, fits);
}

void stubgen_x64_narrow(struct masm *a, enum stub_type type) {
    if (type == STUB_TYPE_BOOLEAN)
        ASM(andl, rax, 1);
    else if (type == STUB_TYPE_BYTE)
        ASM(movsbl, rax, rax);
    else if (type == STUB_TYPE_CHAR)
        ASM(movzwl, rax, rax);
    else if (type == STUB_TYPE_SHORT)
        ASM(movswl, rax, rax);
}

void stubgen_x64_convert(struct masm *a, const struct template_context *t) {
    enum tos_state from = t->bytecode->in, to = t->bytecode->out;
    if (from == to) {
        stubgen_x64_narrow(a, STUB_TYPE_BYTE + (t->opcode - BC_i2b));
    } else if (is_floating(from) && !is_floating(to)) {
        truncate_floating(a, from == DTOS, to == LTOS);
    } else if (from == FTOS) {
        ASM(cvtss2sd, xmm0, xmm0);
    } else if (from == DTOS) {
        ASM(cvtsd2ss, xmm0, xmm0);
    } else if (is_floating(to)) {
        ASM(comment, "the conversion would otherwise wait for the old xmm0");
        ASM(xorps, xmm0, xmm0);
        if (to == DTOS)
            INTEGER(from == LTOS, cvtsi2sd, xmm0, rax);
        else
            INTEGER(from == LTOS, cvtsi2ss, xmm0, rax);
    } else if (to == LTOS) {
        ASM(movslq, rax, rax);
    }
}

void stubgen_x64_lcmp(struct masm *a, const struct template_context *t) {
    stubgen_x64_pop(a, t->bytecode->in, rdx, xmm1);
    ASM(cmpq, rdx, rax);
    ASM(setcc, CC_GREATER, rax);
    ASM(setcc, CC_LESS, rcx);
    ASM(subb, rax, rcx);
    ASM(movsbl, rax, rax);
}

/* Unordered counts as below, so the forms that give 1 for NaN compare the other way round. */
void stubgen_x64_floating_compare(struct masm *a, const struct template_context *t) {
    bool nan_is_greater = t->opcode == BC_fcmpg || t->opcode == BC_dcmpg;
    stubgen_x64_pop(a, t->bytecode->in, rdx, xmm1);
    ASM(xorl, rax, rax);
    FLOATING(t->bytecode->in == DTOS, ucomi, nan_is_greater ? xmm0 : xmm1,
             nan_is_greater ? xmm1 : xmm0);
    ASM(setcc, CC_ABOVE, rax);
    ASM(sbbl, rax, 0);
    if (nan_is_greater)
        ASM(negl, rax);
}
