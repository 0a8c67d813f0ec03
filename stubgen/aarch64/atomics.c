#include <stubscope/aarch64/shorthand.h>

#include "stubgen/aarch64/features.h"

static const struct a64_gpr value = {0}, target = {1}, expected = {2}, old = {3}, sum = {4},
                            failed = {5};

static void with_lse(struct masm *a, enum atomic_operation operation, struct a64_size size) {
    switch (operation) {
    case ATOMIC_XCHG:
        ASM(swpal, size, value, x0, target);
        break;
    case ATOMIC_CMPXCHG:
        ASM(casal, size, expected, value, target);
        ASM(mov, x0, expected);
        break;
    case ATOMIC_ADD:
        ASM(ldaddal, size, value, old, target);
        ASM(add, x0, old, value);
        break;
    }
}

static void with_exclusives(struct masm *a, enum atomic_operation operation, struct a64_size size) {
    LABEL(retry);
    LABEL(done);
    ASM(bind, retry);
    ASM(ldxr, size, old, target);
    if (operation == ATOMIC_CMPXCHG) {
        ASM(cmp, old, a64_extended(expected, size.log2 == STUB_JLONG ? A64_UXTX : A64_UXTW, 0));
        ASM(bcond, CC_NE, done);
    }
    if (operation == ATOMIC_ADD)
        ASM(add, sum, old, value);
    ASM(stlxr, size, failed, operation == ATOMIC_ADD ? sum : value, target);
    ASM(cbnzw, failed, retry);
    ASM(bind, done);
    ASM(comment,
        "a release keeps earlier accesses before the store, and this keeps later ones after");
    ASM(dmb, A64_ISH);
    ASM(mov, x0, operation == ATOMIC_ADD ? sum : old);
}

/* T (T value, volatile T *target [, T expected]) */
void stubgen_emit_atomic(struct masm *a, cpu_features features, enum atomic_operation operation,
                         enum stub_element element) {
    struct a64_size size = {(uint8_t)element};
    ASM(enter);
    if (operation == ATOMIC_CMPXCHG) {
        ASM(comment, "a comparison that fails stores nothing, and so releases nothing");
        ASM(dmb, A64_ISH);
    }
    if (features & A64_LSE)
        with_lse(a, operation, size);
    else
        with_exclusives(a, operation, size);
    ASM(leaf_return);
}

void stubgen_emit_fence(struct masm *a) {
    ASM(enter);
    ASM(dmb, A64_ISH);
    ASM(leaf_return);
}
