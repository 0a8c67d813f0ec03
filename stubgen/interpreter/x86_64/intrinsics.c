/* Library methods as codelets. invokestatic calls them as it calls a method's entry. */
#include "stubgen/interpreter/x86_64/templates.h"

/* Above the return address. */
#define argument(slots_from_last) stack_slot(1 + (slots_from_last))

static void absolute(struct masm *a, enum tos_state state) {
    const uint64_t magnitude[2] = {state == DTOS ? INT64_MAX : INT32_MAX};
    if (is_floating(state)) {
        ASM(andps, xmm0, mem_label(masm_data(a, magnitude, sizeof magnitude)));
    } else {
        INTEGER(state == LTOS, neg, rax);
        INTEGER(state == LTOS, cmov, CC_NEGATIVE, rax, argument(0));
    }
}

static void integer_min_max(struct masm *a, bool is_long, bool is_max, struct x64_mem other) {
    INTEGER(is_long, cmp, rax, other);
    INTEGER(is_long, cmov, is_max ? CC_LESS : CC_GREATER, rax, other);
}

/* Unlike the processor's, Java's min and max pass NaN on, and put -0.0 below 0.0. */
static void floating_min_max(struct masm *a, bool is_double, bool is_max, struct x64_mem other) {
    LABEL(unordered);
    LABEL(equal);
    LABEL(done);
    FLOATING(is_double, mov, xmm1, other);
    FLOATING(is_double, ucomi, xmm0, xmm1);
    ASM(jccb, CC_PARITY, unordered);
    ASM(jccb, CC_EQUAL, equal);
    if (is_max)
        FLOATING(is_double, max, xmm0, xmm1);
    else
        FLOATING(is_double, min, xmm0, xmm1);
    ASM(jmpb, done);
    ASM(bind, unordered);
    FLOATING(is_double, add, xmm0, xmm1);
    ASM(jmpb, done);
    ASM(bind, equal);
    if (is_max)
        ASM(andps, xmm0, xmm1);
    else
        ASM(orps, xmm0, xmm1);
    ASM(bind, done);
}

static void math(struct masm *a, enum intrinsic_kind kind, enum tos_state state) {
    bool is_binary = kind == INTRINSIC_MIN || kind == INTRINSIC_MAX;
    uint32_t slots = tos_slots(state);
    stubgen_x64_load_tos(MASM_HERE(a), state, argument(0));
    if (kind == INTRINSIC_SQRT)
        ASM(sqrtsd, xmm0, xmm0);
    else if (kind == INTRINSIC_ABS)
        absolute(a, state);
    else if (is_floating(state))
        floating_min_max(a, state == DTOS, kind == INTRINSIC_MAX, argument(slots));
    else
        integer_min_max(a, state == LTOS, kind == INTRINSIC_MAX, argument(slots));
    stubgen_x64_return_to_caller(a, state, is_binary ? 2 * slots : slots);
}

/* The C function checks the arguments, and calls one of StubRoutines. */
static void native(const struct template_context *t, java_native *function, enum stub_type element,
                   uint32_t slots) {
    struct masm *a = t->a;
    ASM(leaq, arg1, argument(0));
    ASM(movl, arg2, element);
    call_runtime(a, function);
    stubgen_x64_throw_if_pending(t);
    stubgen_x64_return_to_caller(a, VTOS, slots);
}

void stubgen_x64_intrinsic(const struct template_context *t,
                           const struct java_intrinsic *intrinsic) {
    enum tos_state state = stubgen_java_tos_state((struct stub_java_type){intrinsic->type, false});
    x64_inside_frame(t->a);
    if (intrinsic->kind == INTRINSIC_ARRAYCOPY)
        native(t, stubgen_java_arraycopy, intrinsic->type, 5);
    else if (intrinsic->kind == INTRINSIC_FILL)
        native(t, stubgen_java_fill, intrinsic->type, 1 + tos_slots(state));
    else if (intrinsic->kind == INTRINSIC_FILL_RANGE)
        native(t, stubgen_java_fill_range, intrinsic->type, 3 + tos_slots(state));
    else
        math(t->a, intrinsic->kind, state);
}
