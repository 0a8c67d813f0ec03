/* Prints the nanoseconds that each assembler takes for an instruction. */
#include <math.h>
#include <stdlib.h>

#include <stubscope/aarch64/shorthand.h>

#include "bench/stubgen/harness.h"
#include "bench/stubgen/mix.h"
#include "stubgen/batch.h"

enum {
    ROUNDS = 1000,
    GOAL = 6,
};

__attribute__((noinline)) static void emit_mix(struct masm *a, const struct operands *o) {
    const struct a64_gpr p = {o->gpr[0]}, q = {o->gpr[1]}, r = {o->gpr[2]}, index = {o->gpr[3]};
    const struct a64_vreg x = {o->xmm[0]}, y = {o->xmm[1]};
    const int32_t d0 = o->displacement[0], d1 = o->displacement[1];
    const int32_t i0 = o->immediate[0], i1 = o->immediate[1];
    const struct a64_mem field = mem(r, d0), element = mem_index(q, index, 3);
    LABEL(loop);
    LABEL(done);
    ASM(stp, p, q, mem_pre(sp, -16));
    ASM(mov, p, q);
    ASM(ldr, q, field);
    ASM(movzw, r, i0, 0);
    ASM(cmp, q, r);
    ASM(bcond, CC_EQ, done);
    ASM(bind, loop);
    ASM(ldr, p, element);
    ASM(add, p, p, r);
    ASM(add, q, q, i1);
    ASM(sub, r, r, index);
    ASM(and, p, p, (INT64_C(1) << o->shift) - 1);
    ASM(orr, q, q, p);
    ASM(eorw, r, r, p);
    ASM(lsl, p, p, o->shift);
    ASM(add, r, q, lsl(index, 3));
    ASM(mul, p, p, q);
    ASM(str, p, field);
    ASM(ldrb, q, mem(p, d1));
    ASM(sxtw, r, q);
    ASM(cmp, p, index);
    ASM(csel, q, r, q, CC_LT);
    ASM(strw, r, mem(q, d0));
    ASM(asr, q, q, o->shift);
    ASM(neg, r, r);
    ASM(ldrd, x, field);
    ASM(faddd, x, x, y);
    ASM(fmuld, y, y, x);
    ASM(strd, x, element);
    ASM(mov, index, p);
    ASM(ldrw, p, mem(q, d0));
    ASM(madd, p, q, r, index);
    ASM(sub, r, r, i0);
    ASM(add, index, index, 1);
    ASM(cmpw, index, i1);
    ASM(bcond, CC_LO, loop);
    ASM(bind, done);
    ASM(ldr, r, mem(q, d1));
    ASM(blr, r);
    ASM(movw, q, p);
    ASM(ldp, p, q, mem_post(sp, 16));
    ASM(ret);
}

static uint8_t below(unsigned limit) {
    return (uint8_t)(random() % limit);
}

/* Scaled or unscaled: each has its own encoding. */
static int32_t any_offset(void) {
    return 8 * (below(4) ? below(256) : -below(32));
}

static struct operands random_operands(void) {
    uint8_t first = below(31);
    return (struct operands){
        .gpr = {first, (uint8_t)((first + 1 + below(30)) % 31), below(31), below(31)},
        .xmm = {below(32), below(32)},
        .shift = (uint8_t)(1 + below(62)),
        .displacement = {any_offset(), any_offset()},
        .immediate = {16 * below(256), below(256)},
    };
}

static double run_ours(struct batch *batch, const struct operands *operands) {
    stubgen_batch_reset(batch);
    double start = now_ns();
    for (size_t i = 0; i < MIXES; i++)
        emit_mix(&batch->cursor, &operands[i]);
    double ns = now_ns() - start;
    if (batch->error)
        errx(1, "%s", batch->message);
    return ns;
}

static double run_asmjit(const struct operands *operands, size_t our_bytes) {
    asmjit_begin_round();
    double start = now_ns();
    for (size_t i = 0; i < MIXES; i++)
        asmjit_emit_mix(&operands[i]);
    double ns = now_ns() - start;
    if (asmjit_end_round() != our_bytes)
        errx(1, "the two mixes differ");
    return ns;
}

int main(void) {
    struct batch batch = {0};
    static struct operands operands[MIXES];
    if (stubgen_batch_init(&batch) < 0)
        errx(1, "out of memory");
    for (size_t i = 0; i < MIXES; i++)
        operands[i] = random_operands();
    double ours = INFINITY, theirs = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        ours = fmin(ours, run_ours(&batch, operands) / (MIXES * MIX_INSTRUCTIONS));
        theirs = fmin(theirs, run_asmjit(operands, masm_offset(&batch.cursor)) /
                                  (MIXES * MIX_INSTRUCTIONS));
    }
    printf("emit an AArch64 instruction: stubscope %.2f ns, AsmJit %.2f ns: %.1f times as fast; "
           "goal: %d times: %s\n",
           ours, theirs, theirs / ours, GOAL, theirs >= GOAL * ours ? "met" : "MISSED");
    stubgen_batch_done(&batch);
    return 0;
}
