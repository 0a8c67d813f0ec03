/* CRC32 and CRC32C.
 *
 * A carry-less multiplication by a power of x moves a block further along the message without
 * changing the CRC. So blocks are folded into the data after them until 16 bytes remain, and only
 * those are divided by the polynomial. */
#include <stubscope/x86_64/shorthand.h>

#include "stubgen/routines/crc_math.h"
#include "stubgen/x86_64/chunks.h"
#include "stubgen/x86_64/crc_matrices.h"

enum {
    LANE = 16,
    ACCUMULATORS = 4, /* vectors 0 to 3: enough to hide the multiplier's latency */
    /* The other vectors. The GFNI loop uses four more accumulators, 4 to 7. */
    FACTORS = 2 * ACCUMULATORS,
    PRODUCT,
    INCOMING,
    NEXT_ACCUMULATORS,
    MATRICES = 16,
    /* Which halves pclmulqdq multiplies. */
    LOW_LOW = 0x00,
    LOW_HIGH = 0x10,
    HIGH_HIGH = 0x11,
    XOR_OF_THREE = 0x96, /* as vpternlogq's truth table */
};

static const struct x64_gpr crc = {X64_RAX}, bytes = {X64_RSI}, size = {X64_RDX};

static struct x64_mem pair(struct masm *a, struct crc_fold factors) {
    return mem_label(masm_data(a, &factors, sizeof factors));
}

/* Vectors of one lane use SSE, and wider ones AVX. */
static void load_factors(struct masm *a, int64_t width, crc_polynomial polynomial,
                         int64_t distance) {
    struct x64_mem factors = pair(a, stubgen_crc_fold(polynomial, distance));
    if (width == 64)
        ASM(vbroadcasti32x4, zmm(FACTORS), factors);
    else if (width == 32)
        ASM(vbroadcasti128, ymm(FACTORS), factors);
    else
        ASM(movdqa, xmm(FACTORS), factors);
}

static void load(struct masm *a, int64_t width, int vector, int64_t offset) {
    if (width == 64)
        ASM(vmovdqu64, zmm(vector), mem(bytes, offset));
    else if (width == 32)
        ASM(vmovdqu, ymm(vector), mem(bytes, offset));
    else
        ASM(movdqu, xmm(vector), mem(bytes, offset));
}

/* Folds `sum` forward by the distance of the loaded factors, and adds the vector there. */
static void fold(struct masm *a, int64_t width, int sum, int addend) {
    if (width == 64) {
        ASM(vpclmulqdq, zmm(PRODUCT), zmm(sum), zmm(FACTORS), LOW_LOW);
        ASM(vpclmulqdq, zmm(sum), zmm(sum), zmm(FACTORS), HIGH_HIGH);
        ASM(vpternlogq, zmm(sum), zmm(PRODUCT), zmm(addend), XOR_OF_THREE);
    } else if (width == 32) {
        ASM(vpclmulqdq, ymm(PRODUCT), ymm(sum), ymm(FACTORS), LOW_LOW);
        ASM(vpclmulqdq, ymm(sum), ymm(sum), ymm(FACTORS), HIGH_HIGH);
        ASM(vpxor, ymm(PRODUCT), ymm(PRODUCT), ymm(addend));
        ASM(vpxor, ymm(sum), ymm(sum), ymm(PRODUCT));
    } else {
        ASM(movdqa, xmm(PRODUCT), xmm(sum));
        ASM(pclmulqdq, xmm(PRODUCT), xmm(FACTORS), LOW_LOW);
        ASM(pclmulqdq, xmm(sum), xmm(FACTORS), HIGH_HIGH);
        ASM(pxor, xmm(PRODUCT), xmm(addend));
        ASM(pxor, xmm(sum), xmm(PRODUCT));
    }
}

static void consume(struct masm *a, int64_t count) {
    ASM(addq, bytes, count);
    ASM(subq, size, count);
}

/* Fills the first `count` vectors, with the CRC so far added to the first bytes. */
static void load_accumulators(struct masm *a, int64_t width, int count) {
    for (int i = 0; i < count; i++)
        load(a, width, i, i * width);
    if (width == LANE) {
        ASM(movdl, xmm(INCOMING), crc);
        ASM(pxor, xmm0, xmm(INCOMING));
    } else {
        ASM(vmovd, xmm(INCOMING), crc);
        if (width == 64)
            ASM(vpxorq, zmm0, zmm0, zmm(INCOMING));
        else
            ASM(vpxor, ymm0, ymm0, ymm(INCOMING));
    }
    consume(a, count * width);
}

/* Folds the data into the first `count` vectors, while that many vectors of it remain. */
static void fold_data(struct masm *a, int64_t width, int count, crc_polynomial polynomial) {
    int64_t step = count * width;
    struct masm_label next = masm_label_new(a, count > 1 ? "next_block" : "next_lane");
    struct masm_label done = masm_label_new(a, count > 1 ? "no_more_blocks" : "no_more_lanes");
    ASM(cmpq, size, step);
    ASM(jcc, CC_BELOW, done);
    load_factors(a, width, polynomial, step);
    ASM(bind, next);
    for (int i = 0; i < count; i++) {
        load(a, width, INCOMING, i * width);
        fold(a, width, i, INCOMING);
    }
    consume(a, step);
    ASM(cmpq, size, step);
    ASM(jcc, CC_ABOVE_EQUAL, next);
    ASM(bind, done);
}

static struct x64_zmm matrix(int to, int from) {
    return zmm(MATRICES + to * MATRIX_VECTORS + from);
}

static void fold_by_matrices(struct masm *a) {
    const uint8_t *slots = stubgen_matrix_slots;
    for (int to = 0; to < MATRIX_VECTORS; to++) {
        load(a, 64, NEXT_ACCUMULATORS + to, slots[to] * 64);
        for (int from = 0; from < MATRIX_VECTORS; from += 2) {
            ASM(vgf2p8affineqb, zmm(PRODUCT), zmm(slots[from]), matrix(to, from), 0);
            ASM(vgf2p8affineqb, zmm(INCOMING), zmm(slots[from + 1]), matrix(to, from + 1), 0);
            ASM(vpternlogq, zmm(NEXT_ACCUMULATORS + to), zmm(PRODUCT), zmm(INCOMING), XOR_OF_THREE);
        }
    }
    for (int to = 0; to < MATRIX_VECTORS; to++)
        ASM(vmovdqa64, zmm(slots[to]), zmm(NEXT_ACCUMULATORS + to));
}

/* fold_data is bound by the throughput of vpclmulqdq. This loop runs eight accumulators and folds
 * half of them with GFNI instead. It begins and ends with four. */
static void fold_double_blocks(struct masm *a, crc_polynomial polynomial) {
    const struct crc_matrices matrices = stubgen_crc_matrices(polynomial);
    LABEL(next_double_block);
    LABEL(too_short_for_matrices);
    ASM(cmpq, size, MATRIX_BLOCK / 2 + MATRIX_BLOCK);
    ASM(jcc, CC_BELOW, too_short_for_matrices);
    ASM(leaq, rcx, mem_label(masm_data(a, &matrices, sizeof matrices)));
    for (int i = 0; i < MATRIX_VECTORS * MATRIX_VECTORS; i++)
        ASM(vpbroadcastq, zmm(MATRICES + i), mem(rcx, i * (int64_t)sizeof(uint64_t)));
    load_factors(a, 64, polynomial, MATRIX_BLOCK);
    for (int i = 0; i < ACCUMULATORS; i++)
        load(a, 64, ACCUMULATORS + i, i * 64);
    consume(a, MATRIX_BLOCK / 2);

    ASM(bind, next_double_block);
    for (int slot = 0; slot < 2 * ACCUMULATORS; slot++) {
        if (!memchr(stubgen_matrix_slots, slot, MATRIX_VECTORS)) {
            load(a, 64, INCOMING, slot * 64);
            fold(a, 64, slot, INCOMING);
        }
    }
    fold_by_matrices(a);
    consume(a, MATRIX_BLOCK);
    ASM(cmpq, size, MATRIX_BLOCK);
    ASM(jcc, CC_ABOVE_EQUAL, next_double_block);

    load_factors(a, 64, polynomial, MATRIX_BLOCK / 2);
    for (int i = 0; i < ACCUMULATORS; i++)
        fold(a, 64, i, ACCUMULATORS + i);
    ASM(bind, too_short_for_matrices);
}

static void fold_into_one_lane(struct masm *a, int64_t width, crc_polynomial polynomial) {
    ASM(comment, "fold the four sums into one lane");
    load_factors(a, width, polynomial, 2 * width);
    fold(a, width, 0, 2);
    fold(a, width, 1, 3);
    load_factors(a, width, polynomial, width);
    fold(a, width, 0, 1);
    if (width == 64) {
        ASM(vextracti64x4, ymm1, zmm0, 1);
        load_factors(a, 32, polynomial, 32);
        fold(a, 32, 0, 1);
    }
    if (width > LANE) {
        ASM(vextracti128, xmm1, ymm0, 1);
        ASM(vzeroupper);
        load_factors(a, LANE, polynomial, LANE);
        fold(a, LANE, 0, 1);
    }
}

static void reduce_lane(struct masm *a, crc_polynomial polynomial) {
    const struct x64_xmm factors = xmm(FACTORS), low_32 = xmm2;
    struct crc_fold powers = {stubgen_crc_power(polynomial, 64), stubgen_crc_power(polynomial, 96)};
    ASM(comment, "128 bits to 96, and to 64");
    ASM(movdqa, factors, pair(a, powers));
    ASM(movdqa, low_32, pair(a, (struct crc_fold){UINT32_MAX, 0}));
    ASM(movdqa, xmm1, xmm0);
    ASM(pclmulqdq, xmm0, factors, LOW_HIGH);
    ASM(psrldq, xmm1, 8);
    ASM(pxor, xmm0, xmm1);
    ASM(movdqa, xmm1, xmm0);
    ASM(pand, xmm0, low_32);
    ASM(pclmulqdq, xmm0, factors, LOW_LOW);
    ASM(psrldq, xmm1, 4);
    ASM(pxor, xmm0, xmm1);

    ASM(comment, "Barrett reduction to 32 bits");
    ASM(movdqa, factors, pair(a, stubgen_crc_barrett(polynomial)));
    ASM(movdqa, xmm1, xmm0);
    ASM(pand, xmm0, low_32);
    ASM(pclmulqdq, xmm0, factors, LOW_LOW);
    ASM(pand, xmm0, low_32);
    ASM(pclmulqdq, xmm0, factors, LOW_HIGH);
    ASM(pxor, xmm0, xmm1);
    ASM(movdq, crc, xmm0);
    ASM(shrq, crc, 32);
}

/* Consumes all but the last 0 to 15 bytes. */
static void update_by_folding(struct masm *a, cpu_features features, crc_polynomial polynomial) {
    int64_t width = features & X64_VPCLMUL ? vector_width(features) : LANE;
    LABEL(under_a_block);
    LABEL(one_sum);
    LABEL(under_a_lane);
    ASM(cmpq, size, ACCUMULATORS * width);
    ASM(jcc, CC_BELOW, under_a_block);
    load_accumulators(a, width, ACCUMULATORS);
    if (width == 64 && (features & X64_GFNI))
        fold_double_blocks(a, polynomial);
    fold_data(a, width, ACCUMULATORS, polynomial);
    fold_into_one_lane(a, width, polynomial);
    ASM(jmpb, one_sum);

    ASM(bind, under_a_block);
    ASM(cmpq, size, LANE);
    ASM(jcc, CC_BELOW, under_a_lane);
    load_accumulators(a, LANE, 1);
    ASM(bind, one_sum);
    fold_data(a, LANE, 1, polynomial);
    reduce_lane(a, polynomial);
    ASM(bind, under_a_lane);
}

static void update_words_by_instruction(struct masm *a) {
    LABEL(next_word);
    LABEL(test_words);
    ASM(jmpb, test_words);
    ASM(bind, next_word);
    ASM(crc32q, crc, mem(bytes, 0));
    consume(a, 8);
    ASM(bind, test_words);
    ASM(cmpq, size, 8);
    ASM(jcc, CC_ABOVE_EQUAL, next_word);
}

static void update_bytes(struct masm *a, bool has_instruction, crc_polynomial polynomial) {
    const struct x64_gpr table = r8, index = rcx;
    LABEL(next_byte);
    LABEL(done);
    ASM(testq, size, size);
    ASM(jccb, CC_ZERO, done);
    if (has_instruction) {
        ASM(bind, next_byte);
        ASM(crc32b, crc, mem(bytes, 0));
    } else {
        uint32_t entries[256];
        stubgen_crc_table(polynomial, entries);
        ASM(leaq, table, mem_label(masm_data(a, entries, sizeof entries)));
        ASM(bind, next_byte);
        ASM(movzbl, index, mem(bytes, 0));
        ASM(xorb, index, crc);
        ASM(shrl, crc, 8);
        ASM(xorl, crc, mem_index(table, index, sizeof *entries));
    }
    consume(a, 1);
    ASM(jcc, CC_NOT_ZERO, next_byte);
    ASM(bind, done);
}

/* uint32_t (uint32_t crc, const void *bytes, size_t size) */
void stubgen_emit_crc(struct masm *a, cpu_features features, crc_polynomial polynomial) {
    bool has_instruction = polynomial == CRC32C_POLYNOMIAL && (features & X64_SSE4_2);
    ASM(enter);
    ASM(movl, crc, arg0);
    ASM(notl, crc);
    if (features & X64_PCLMUL)
        update_by_folding(a, features, polynomial);
    if (has_instruction)
        update_words_by_instruction(a);
    update_bytes(a, has_instruction, polynomial);
    ASM(notl, crc);
    ASM(leaf_return);
}
