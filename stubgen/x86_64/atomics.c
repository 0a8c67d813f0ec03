#include <stubscope/x86_64/shorthand.h>

#include "stubgen/backend.h"

/* The instruction in the width of the element. */
#define ASM_SIZED(mnemonic, ...) \
    (element == STUB_JLONG ? ASM(mnemonic##q, __VA_ARGS__) : ASM(mnemonic##l, __VA_ARGS__))

/* T (T value, volatile T *target [, T expected]) */
void stubgen_emit_atomic(struct masm *a, cpu_features features, enum atomic_operation operation,
                         enum stub_element element) {
    (void)features;
    const struct x64_gpr value = arg0, expected = arg2;
    const struct x64_mem target = mem(arg1, 0);
    ASM(enter);
    ASM_SIZED(mov, rax, operation == ATOMIC_CMPXCHG ? expected : value);
    switch (operation) {
    case ATOMIC_XCHG:
        ASM(comment, "xchg locks without a prefix");
        ASM_SIZED(xchg, target, rax);
        break;
    case ATOMIC_CMPXCHG:
        ASM(lock);
        ASM_SIZED(cmpxchg, target, value);
        break;
    case ATOMIC_ADD:
        ASM(lock);
        ASM_SIZED(xadd, target, rax);
        ASM_SIZED(add, rax, value);
        break;
    }
    ASM(leaf_return);
}

void stubgen_emit_fence(struct masm *a) {
    ASM(enter);
    ASM(comment, "cheaper than mfence; below the stack, so that the return does not wait for it");
    ASM(lock);
    ASM(addl, mem(rsp, -64), 0);
    ASM(leaf_return);
}
