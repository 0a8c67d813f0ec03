/* Copies and fills.
 *
 * Up to eight vectors, a routine moves the two ends of the range, which may overlap in the middle;
 * above that it loops over aligned blocks between them. Every move starts on an element and covers
 * whole ones, so none is torn. Unaligned moves cost nothing here, so the aligned variants have the
 * same code. */
#include <stubscope/x86_64/shorthand.h>

#include "stubgen/x86_64/chunks.h"
#include "stubgen/x86_64/copy_loops.h"

enum {
    CHAINED_CLASSES = 4,
    MAX_UNROLLED_VECTORS = 16, /* of a copy_N */
    /* From here on both ranges no longer fit the first-level cache, and rep movs is faster. */
    MIN_REP_MOVS_VECTORS = 512,
};

static struct transfer transfer_of(enum transfer_kind kind, struct array_kind array) {
    return (struct transfer){
        .kind = kind,
        .vector = vector_width(array.features),
        .element = 1 << array.element,
        .has_erms = array.features & X64_ERMS,
        .from = arg0,
        .to = kind == FILL ? arg0 : arg1,
        .bytes = arg2,
    };
}

static void copy_long_range_up(struct masm *a, const struct transfer *t) {
    LABEL(upwards);
    LABEL(long_enough_for_string);
    if (t->has_erms) {
        ASM(cmpq, t->bytes, MIN_REP_MOVS_VECTORS * t->vector);
        ASM(jcc, CC_ABOVE_EQUAL, long_enough_for_string);
        ASM(bind, upwards);
    }
    stubgen_loop_up(a, t);
    if (t->has_erms) {
        ASM(bind, long_enough_for_string);
        stubgen_rep_movs(a, t);
        ASM(jmp, upwards);
    }
}

/* Only ranges that need a loop need a direction. */
static void move_long_range(struct masm *a, const struct transfer *t) {
    switch (t->kind) {
    case COPY_UP:
        ASM(bind, t->no_overlap);
        copy_long_range_up(a, t);
        break;
    case COPY_EITHER_WAY:
        ASM(comment,
            "unless `to` lies inside the source, go on in the disjoint copy, at no_overlap");
        ASM(movq, rax, t->to);
        ASM(subq, rax, t->from);
        ASM(cmpq, rax, t->bytes);
        ASM(jcc, CC_ABOVE_EQUAL, t->no_overlap);
        stubgen_loop_down(a, t);
        break;
    case FILL:
        stubgen_loop_up(a, t);
        break;
    }
}

static struct masm_label label_above(struct masm *a, int64_t bytes) {
    static const char *const names[] = {"above_16",  "above_32",  "above_64",
                                        "above_128", "above_256", "above_512"};
    return masm_label_new(a, names[__builtin_ctzl(bytes / 16)]);
}

static void move_under_8(struct masm *a, const struct transfer *t) {
    static const char *const names[] = {"empty", "under_2", "under_4"};
    for (int64_t half = 4; half >= t->element; half /= 2) {
        struct masm_label less = masm_label_new(a, names[half / 2]);
        ASM(cmpl, t->bytes, half);
        ASM(jccb, CC_BELOW, less);
        stubgen_move_head_and_tail(a, t, half);
        ASM(bind, less);
    }
    ASM(leaf_return);
}

/* Branches to the code for a size class. Only taken branches cost time, so a few classes are
 * tested in a chain, and more by binary search. The largest class loops. */
static void dispatch_on_size(struct masm *a, const struct transfer *t, int64_t min_half,
                             int64_t max_half, struct masm_label under_8) {
    if (min_half < max_half) {
        int classes = __builtin_ctzl(max_half / min_half) + 1;
        int64_t split = classes > CHAINED_CLASSES ? min_half << (classes / 2) : max_half;
        struct masm_label above = label_above(a, split);
        ASM(cmpq, t->bytes, split);
        ASM(jcc, CC_ABOVE, above);
        dispatch_on_size(a, t, min_half, split / 2, under_8);
        ASM(align, 64); /* never executed; a branch into the middle of a cache line costs a cycle */
        ASM(bind, above);
        dispatch_on_size(a, t, split, max_half, under_8);
    } else if (min_half <= BLOCK_VECTORS * t->vector) {
        if (min_half == 8) {
            ASM(cmpl, t->bytes, 8);
            ASM(jcc, CC_BELOW, under_8);
        }
        stubgen_move_head_and_tail(a, t, min_half);
    } else {
        move_long_range(a, t);
    }
}

static void move_any_size(struct masm *a, const struct transfer *t) {
    LABEL(under_8);
    if (t->element > 1)
        ASM(shlq, t->bytes, __builtin_ctzl(t->element));
    dispatch_on_size(a, t, 8, 2 * BLOCK_VECTORS * t->vector, under_8);
    ASM(bind, under_8);
    move_under_8(a, t);
}

/* void (const void *from, void *to, size_t count) */
void stubgen_emit_disjoint_copy(struct masm *a, struct array_kind kind,
                                struct masm_label no_overlap) {
    struct transfer t = transfer_of(COPY_UP, kind);
    t.no_overlap = no_overlap;
    ASM(enter);
    move_any_size(a, &t);
}

void stubgen_emit_conjoint_copy(struct masm *a, struct array_kind kind,
                                struct masm_label no_overlap) {
    struct transfer t = transfer_of(COPY_EITHER_WAY, kind);
    t.no_overlap = no_overlap;
    ASM(enter);
    move_any_size(a, &t);
}

/* void (void *to, int64_t value, size_t count) */
void stubgen_emit_fill(struct masm *a, struct array_kind kind) {
    struct transfer t = transfer_of(FILL, kind);
    const struct x64_gpr value = arg1;
    ASM(enter);
    ASM(comment, "repeat the element throughout rax");
    if (kind.element == STUB_JBYTE)
        ASM(movzbl, rax, value);
    else if (kind.element == STUB_JSHORT)
        ASM(movzwl, rax, value);
    else if (kind.element == STUB_JINT)
        ASM(movl, rax, value);
    else
        ASM(movq, rax, value);
    if (kind.element != STUB_JLONG) {
        ASM(load_constant, rcx, UINT64_MAX / ((UINT64_C(1) << 8 * t.element) - 1));
        ASM(imulq, rax, rcx);
    }
    move_any_size(a, &t);
}

/* void (const void *from, void *to) */
void stubgen_emit_fixed_copy(struct masm *a, cpu_features features, size_t bytes) {
    struct transfer t = transfer_of(COPY_UP, (struct array_kind){.features = features});
    int64_t total = (int64_t)bytes, size = t.vector;
    ASM(enter);
    if (total > MAX_UNROLLED_VECTORS * t.vector) {
        ASM(movl, t.bytes, total);
        if (t.has_erms && total >= MIN_REP_MOVS_VECTORS * t.vector)
            stubgen_rep_movs(a, &t);
        stubgen_loop_up(a, &t);
        return;
    }
    while (size > total)
        size /= 2;
    const struct chunk chunk = {t.vector, size, 0};
    ASM(comment, "%ld bytes in moves of %ld", total, size);
    for (int64_t done = 0; done < total; done += size) {
        int64_t offset = done + size <= total ? done : total - size;
        ASM(load_chunk, chunk, mem(t.from, offset));
        ASM(store_chunk, mem(t.to, offset), chunk);
    }
    ASM(return_after, chunk);
}
