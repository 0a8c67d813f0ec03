/* Prints the nanoseconds that each assembler takes for an instruction, and its bytes of code. */
#include <math.h>
#include <stdlib.h>

#include <stubscope/x86_64/shorthand.h>

#include "bench/stubgen/harness.h"
#include "bench/stubgen/mix.h"

enum {
    ROUNDS = 1000
};

__attribute__((noinline)) static void emit_mix(struct masm *a, const struct operands *o) {
    const struct x64_gpr p = {o->gpr[0]}, q = {o->gpr[1]}, r = {o->gpr[2]}, index = {o->gpr[3]};
    const struct x64_xmm x = {o->xmm[0]}, y = {o->xmm[1]};
    const int32_t d0 = o->displacement[0], d1 = o->displacement[1];
    const int32_t i0 = o->immediate[0], i1 = o->immediate[1];
    const struct x64_mem field = mem(r, d0), element = mem_index_at(q, index, 8, d1);
    LABEL(loop);
    LABEL(done);
    ASM(pushq, p);
    ASM(movq, p, q);
    ASM(movq, q, field);
    ASM(movl, r, i0);
    ASM(testq, q, q);
    ASM(jcc, CC_ZERO, done);
    ASM(bind, loop);
    ASM(movq, p, element);
    ASM(addq, p, r);
    ASM(addq, q, i1);
    ASM(subq, r, index);
    ASM(andl, p, i0);
    ASM(orq, q, p);
    ASM(xorl, r, r);
    ASM(shlq, p, o->shift);
    ASM(leaq, r, element);
    ASM(imulq, p, q);
    ASM(movq, field, p);
    ASM(movzbl, q, mem(p, d1));
    ASM(movslq, r, q);
    ASM(cmpq, p, field);
    ASM(cmovq, CC_LESS, q, r);
    ASM(movl, mem(q, d0), r);
    ASM(sarq, q, o->shift);
    ASM(negq, r);
    ASM(movsd, x, field);
    ASM(addsd, x, y);
    ASM(mulsd, y, mem(p, d1));
    ASM(movsd, element, x);
    ASM(movq, index, p);
    ASM(addl, p, mem(q, d0));
    ASM(movl, mem(p, d1), i1);
    ASM(subq, r, i0);
    ASM(incq, index);
    ASM(cmpl, index, i1);
    ASM(jcc, CC_BELOW, loop);
    ASM(bind, done);
    ASM(movq, r, mem(q, d1));
    ASM(call, r);
    ASM(movl, q, p);
    ASM(popq, p);
    ASM(ret, 0);
}

static uint8_t below(unsigned limit) {
    return (uint8_t)(random() % limit);
}

/* Zero, a byte or a word: each has its own encoding. */
static int32_t of_any_width(void) {
    static const int32_t limits[] = {1, 128, 128, 1 << 20};
    return (int32_t)(random() % limits[below(4)]);
}

static struct operands random_operands(void) {
    uint8_t index = below(15);
    return (struct operands){
        .gpr = {below(16), below(16), below(16), (uint8_t)(index + (index >= X64_RSP))},
        .xmm = {below(16), below(16)},
        .shift = (uint8_t)(1 + below(63)),
        .displacement = {of_any_width(), of_any_width()},
        .immediate = {of_any_width(), of_any_width()},
    };
}

struct result {
    double best_ns;
    size_t bytes;
};

static void run_ours(struct stubgen *generator, const struct operands *operands,
                     struct result *result) {
    struct masm *a = stubgen_assembler(generator);
    {
        STUB_MARK(a, "Bench", "mix");
        double start = now_ns();
        for (size_t i = 0; i < MIXES; i++)
            emit_mix(a, &operands[i]);
        result->best_ns = fmin(result->best_ns, now_ns() - start);
        result->bytes = masm_offset(a);
    }
    /* A failed batch would be quick for the wrong reason. */
    masm_fail(a, -EALREADY, "measured");
    if (stubgen_finish(generator) != -EALREADY)
        errx(1, "%s", stubgen_error_message(generator));
}

static void run_asmjit(const struct operands *operands, struct result *result) {
    asmjit_begin_round();
    double start = now_ns();
    for (size_t i = 0; i < MIXES; i++)
        asmjit_emit_mix(&operands[i]);
    result->best_ns = fmin(result->best_ns, now_ns() - start);
    result->bytes = asmjit_end_round();
}

int main(void) {
    struct stubgen *generator = open_generator();
    struct result ours = {INFINITY, 0}, asmjit = {INFINITY, 0};
    static struct operands operands[MIXES];
    for (size_t i = 0; i < MIXES; i++)
        operands[i] = random_operands();
    for (int round = 0; round < ROUNDS; round++) {
        run_ours(generator, operands, &ours);
        run_asmjit(operands, &asmjit);
    }
    printf("stubscope %f %zu\n", ours.best_ns / (MIXES * MIX_INSTRUCTIONS), ours.bytes);
    printf("asmjit %f %zu\n", asmjit.best_ns / (MIXES * MIX_INSTRUCTIONS), asmjit.bytes);
    return 0;
}
