/* CRC32 and CRC32C.
 *
 * Each crc32 instruction waits for the one before. A carry-less multiplication by a power of x
 * moves a block further along the message without changing the CRC, and several can run at once.
 * So long messages are folded down to 16 bytes, and the instruction does only those and the rest.
 */
#include <stubscope/aarch64/shorthand.h>

#include "stubgen/aarch64/features.h"
#include "stubgen/routines/crc_math.h"

enum {
    LANE = 16,
    ACCUMULATORS = 4, /* v0 to v3, with the incoming data in v4 to v7 */
    BLOCK = ACCUMULATORS * LANE,
    MIN_FOLDED = 4 * BLOCK, /* below it, the final reduction dominates */
};

static const struct a64_gpr crc = {0}, bytes = {1}, size = {2}, low = {3}, high = {4};
static const struct a64_vreg factors = {16}, product = {17};

#define ASM_CRC(width, data)                                            \
    (polynomial == CRC32_POLYNOMIAL ? ASM(crc32##width, crc, crc, data) \
                                    : ASM(crc32c##width, crc, crc, data))

static void load_factors(struct masm *a, crc_polynomial polynomial, size_t distance) {
    struct crc_fold pair = stubgen_crc_fold(polynomial, distance);
    ASM(ldrq, factors, mem_label(masm_data(a, &pair, sizeof pair)));
}

/* Folds `sum` forward by the distance of the loaded factors, and adds the vector there. */
static void fold(struct masm *a, struct a64_vreg sum, struct a64_vreg addend) {
    ASM(vpmull, T1D, product, sum, factors);
    ASM(veor, T16B, product, product, addend);
    ASM(vpmull2, T2D, sum, sum, factors);
    ASM(veor, T16B, sum, sum, product);
}

/* Consumes all but the last 0 to 63 bytes, or nothing of a short message. */
static void update_by_folding(struct masm *a, crc_polynomial polynomial) {
    LABEL(next_block);
    LABEL(folded);
    ASM(cmp, size, MIN_FOLDED);
    ASM(bcond, CC_LO, folded);
    ASM(ld1, T16B, v0, ACCUMULATORS, mem_post(bytes, BLOCK));
    ASM(fmov_sw, product, crc);
    ASM(veor, T16B, v0, v0, product);
    ASM(sub, size, size, 2 * BLOCK);
    load_factors(a, polynomial, BLOCK);
    ASM(bind, next_block);
    ASM(ld1, T16B, vreg(ACCUMULATORS), ACCUMULATORS, mem_post(bytes, BLOCK));
    for (int i = 0; i < ACCUMULATORS; i++)
        fold(a, vreg(i), vreg(ACCUMULATORS + i));
    ASM(subs, size, size, BLOCK);
    ASM(bcond, CC_HS, next_block);
    ASM(add, size, size, BLOCK);

    ASM(comment, "fold the four sums into one, and divide that");
    load_factors(a, polynomial, 2 * LANE);
    fold(a, v0, v2);
    fold(a, v1, v3);
    load_factors(a, polynomial, LANE);
    fold(a, v0, v1);
    ASM(vumov, BITS64, low, v0, 0);
    ASM(vumov, BITS64, high, v0, 1);
    ASM(movw, crc, zr);
    ASM_CRC(x, low);
    ASM_CRC(x, high);
    ASM(bind, folded);
}

static void update_by_instruction(struct masm *a, crc_polynomial polynomial) {
    LABEL(next_16);
    LABEL(under_16);
    LABEL(under_8);
    LABEL(under_4);
    LABEL(under_2);
    LABEL(done);
    ASM(subs, size, size, LANE);
    ASM(bcond, CC_LO, under_16);
    ASM(bind, next_16);
    ASM(ldp, low, high, mem_post(bytes, LANE));
    ASM(subs, size, size, LANE);
    ASM_CRC(x, low);
    ASM_CRC(x, high);
    ASM(bcond, CC_HS, next_16);

    ASM(bind, under_16);
    ASM(comment, "the size has wrapped, but its low bits still say what is left");
    ASM(tbz, size, 3, under_8);
    ASM(ldr, low, mem_post(bytes, 8));
    ASM_CRC(x, low);
    ASM(bind, under_8);
    ASM(tbz, size, 2, under_4);
    ASM(ldrw, low, mem_post(bytes, 4));
    ASM_CRC(w, low);
    ASM(bind, under_4);
    ASM(tbz, size, 1, under_2);
    ASM(ldrh, low, mem_post(bytes, 2));
    ASM_CRC(h, low);
    ASM(bind, under_2);
    ASM(tbz, size, 0, done);
    ASM(ldrb, low, mem(bytes, 0));
    ASM_CRC(b, low);
    ASM(bind, done);
}

static void update_by_table(struct masm *a, crc_polynomial polynomial) {
    const struct a64_gpr table = x3, entry = x4;
    uint32_t entries[256];
    stubgen_crc_table(polynomial, entries);
    LABEL(next_byte);
    LABEL(done);
    ASM(cbz, size, done);
    ASM(adr, table, masm_data(a, entries, sizeof entries));
    ASM(bind, next_byte);
    ASM(ldrb, entry, mem_post(bytes, 1));
    ASM(eorw, entry, entry, crc);
    ASM(uxtb, entry, entry);
    ASM(ldrw, entry, mem_index(table, entry, 2));
    ASM(eorw, crc, entry, lsr(crc, 8));
    ASM(sub, size, size, 1);
    ASM(cbnz, size, next_byte);
    ASM(bind, done);
}

/* uint32_t (uint32_t crc, const void *bytes, size_t size) */
void stubgen_emit_crc(struct masm *a, cpu_features features, crc_polynomial polynomial) {
    ASM(enter);
    ASM(mvnw, crc, crc);
    if (features & A64_PMULL)
        update_by_folding(a, polynomial);
    if (features & A64_CRC32)
        update_by_instruction(a, polynomial);
    else
        update_by_table(a, polynomial);
    ASM(mvnw, crc, crc);
    ASM(leaf_return);
}
