/* Copies and fills.
 *
 * Up to eight vectors, a routine moves the two ends of the range, which may overlap in the middle;
 * above that it loops over aligned blocks between them. Every move starts on an element and covers
 * whole ones, so none is torn. Unaligned moves cost nothing here, so the aligned variants have the
 * same code. */
#include <stubscope/x86_64/shorthand.h>

#include "stubgen/x86_64/pieces.h"

enum {
    BLOCK_VECTORS = 4,
    MAX_UNROLLED_VECTORS = 16, /* of a copy_N */
    /* From here on both ranges no longer fit the first-level cache, and rep movs is faster. */
    MIN_STRING_VECTORS = 512,
    /* But not where `to` is up to this far past `from` within a page: loads then wait for stores.
     */
    ALIASING_BYTES = 256,
    PAGE_BYTES = 4096,
    /* The temporaries of the loops, after those of a block. */
    KEPT_BLOCK = BLOCK_VECTORS,
    KEPT_VECTOR = 2 * BLOCK_VECTORS,
};

enum transfer_kind {
    COPY_UP,
    COPY_EITHER_WAY,
    FILL, /* with the pattern in rax */
};

struct transfer {
    enum transfer_kind kind;
    int64_t vector;
    int64_t element;
    bool has_fast_strings;
    struct x64_gpr from, to, bytes;
    struct masm_label no_overlap;
};

static struct transfer transfer_of(enum transfer_kind kind, struct array_kind array) {
    return (struct transfer){
        .kind = kind,
        .vector = vector_width(array.features),
        .element = 1 << array.element,
        .has_fast_strings = array.features & X64_ERMS,
        .from = arg0,
        .to = kind == FILL ? arg0 : arg1,
        .bytes = arg2,
    };
}

static struct piece piece_of(const struct transfer *t, int64_t size, int temporary) {
    return (struct piece){t->vector, size, t->kind == FILL ? 0 : temporary};
}

static struct x64_mem offset_by(struct x64_mem place, int64_t bytes) {
    place.displacement += bytes;
    return place;
}

/* Neighbouring pieces, in the temporaries from `first` up. */
struct run {
    int64_t size;
    int count;
    int first;
};

static void load_run(struct masm *a, const struct transfer *t, struct run run,
                     struct x64_mem from) {
    for (int i = 0; i < run.count && t->kind != FILL; i++)
        ASM(load_piece, piece_of(t, run.size, run.first + i), offset_by(from, i * run.size));
}

static void store_run(struct masm *a, const struct transfer *t, struct x64_mem to, struct run run) {
    for (int i = 0; i < run.count; i++)
        ASM(store_piece, offset_by(to, i * run.size), piece_of(t, run.size, run.first + i));
}

/* For `half` to twice `half` bytes. All loads come first, so any overlap is safe. */
static void move_ends(struct masm *a, const struct transfer *t, int64_t half) {
    int64_t size = half < t->vector ? half : t->vector;
    int count = (int)(half / size);
    struct run head = {size, count, 0}, tail = {size, count, count};
    ASM(comment, "the first %ld bytes and the last %ld", half, half);
    if (t->kind == FILL && size >= 16)
        ASM(broadcast_piece, piece_of(t, size, 0));
    load_run(a, t, head, mem(t->from, 0));
    load_run(a, t, tail, mem_index_at(t->from, t->bytes, 1, -half));
    store_run(a, t, mem(t->to, 0), head);
    store_run(a, t, mem_index_at(t->to, t->bytes, 1, -half), tail);
    ASM(return_after, piece_of(t, size, 0));
}

/* For more than two blocks. What the loop may overwrite, at either end, is loaded before it. */
static void loop_up(struct masm *a, const struct transfer *t) {
    const int64_t vector = t->vector, block_bytes = BLOCK_VECTORS * vector;
    const struct run block = {vector, BLOCK_VECTORS, 0}, tail = {vector, BLOCK_VECTORS, KEPT_BLOCK},
                     head = {vector, 1, KEPT_VECTOR};
    const struct x64_gpr cursor = r8, last_block = r9;
    LABEL(next_block);
    ASM(comment, "upwards in aligned blocks of %ld bytes", block_bytes);
    if (t->kind == FILL)
        ASM(broadcast_piece, piece_of(t, vector, 0));
    load_run(a, t, head, mem(t->from, 0));
    load_run(a, t, tail, mem_index_at(t->from, t->bytes, 1, -block_bytes));
    ASM(leaq, last_block, mem_index_at(t->to, t->bytes, 1, -block_bytes));
    ASM(leaq, cursor, mem(t->to, vector));
    ASM(andq, cursor, -vector);
    if (t->kind != FILL)
        ASM(subq, t->from, t->to);
    ASM(align, 32);
    ASM(bind, next_block);
    load_run(a, t, block, mem_index(cursor, t->from, 1));
    store_run(a, t, mem(cursor, 0), block);
    ASM(addq, cursor, block_bytes);
    ASM(cmpq, cursor, last_block);
    ASM(jcc, CC_BELOW, next_block);
    store_run(a, t, mem(last_block, 0), tail);
    store_run(a, t, mem(t->to, 0), head);
    ASM(return_after, piece_of(t, vector, 0));
}

static void loop_down(struct masm *a, const struct transfer *t) {
    const int64_t vector = t->vector, block_bytes = BLOCK_VECTORS * vector;
    const struct run block = {vector, BLOCK_VECTORS, 0}, head = {vector, BLOCK_VECTORS, KEPT_BLOCK},
                     tail = {vector, 1, KEPT_VECTOR};
    const struct x64_gpr cursor = r8;
    LABEL(previous_block);
    ASM(comment, "downwards in aligned blocks of %ld bytes", block_bytes);
    load_run(a, t, head, mem(t->from, 0));
    load_run(a, t, tail, mem_index_at(t->from, t->bytes, 1, -vector));
    ASM(leaq, cursor, mem_index_at(t->to, t->bytes, 1, -block_bytes - 1));
    ASM(andq, cursor, -vector);
    ASM(subq, t->from, t->to);
    ASM(align, 32);
    ASM(bind, previous_block);
    load_run(a, t, block, mem_index(cursor, t->from, 1));
    store_run(a, t, mem(cursor, 0), block);
    ASM(subq, cursor, block_bytes);
    ASM(cmpq, cursor, t->to);
    ASM(jcc, CC_ABOVE, previous_block);
    store_run(a, t, mem(t->to, 0), head);
    store_run(a, t, mem_index_at(t->to, t->bytes, 1, -vector), tail);
    ASM(return_after, piece_of(t, vector, 0));
}

/* Whole words, so that no element is torn, between two vectors that cover the ends. */
static void move_string(struct masm *a, const struct transfer *t) {
    const struct run head = {t->vector, 1, 0}, tail = {t->vector, 1, 1};
    const struct x64_gpr to = r8, distance = rax;
    LABEL(by_vectors);
    ASM(movq, distance, t->from);
    ASM(subq, distance, t->to);
    ASM(cmpq, distance, t->bytes);
    ASM(jcc, CC_BELOW, by_vectors);
    ASM(leal, rcx, mem(distance, ALIASING_BYTES));
    ASM(testl, rcx, PAGE_BYTES - ALIASING_BYTES);
    ASM(jcc, CC_ZERO, by_vectors);

    ASM(comment, "upwards as a string of words, from an aligned destination");
    load_run(a, t, head, mem(t->from, 0));
    load_run(a, t, tail, mem_index_at(t->from, t->bytes, 1, -t->vector));
    ASM(movq, to, t->to);
    ASM(leaq, rdi, mem(to, t->vector - 1));
    ASM(andq, rdi, -t->vector);
    ASM(leaq, rsi, mem_index(rdi, distance, 1));
    ASM(leaq, rcx, mem_index(to, t->bytes, 1));
    ASM(subq, rcx, rdi);
    ASM(shrq, rcx, 3);
    ASM(rep);
    ASM(movsq);
    store_run(a, t, mem(to, 0), head);
    store_run(a, t, mem_index_at(to, t->bytes, 1, -t->vector), tail);
    ASM(return_after, piece_of(t, t->vector, 0));
    ASM(bind, by_vectors);
}

static void copy_long_range_up(struct masm *a, const struct transfer *t) {
    LABEL(upwards);
    LABEL(long_enough_for_string);
    if (t->has_fast_strings) {
        ASM(cmpq, t->bytes, MIN_STRING_VECTORS * t->vector);
        ASM(jcc, CC_ABOVE_EQUAL, long_enough_for_string);
        ASM(bind, upwards);
    }
    loop_up(a, t);
    if (t->has_fast_strings) {
        ASM(bind, long_enough_for_string);
        move_string(a, t);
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
        loop_down(a, t);
        break;
    case FILL:
        loop_up(a, t);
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
        move_ends(a, t, half);
        ASM(bind, less);
    }
    ASM(leaf_return);
}

/* Halves the choice of sizes with each branch. The class after the largest pair of ends loops. */
static void choose_size(struct masm *a, const struct transfer *t, int64_t least_half,
                        int64_t most_half, struct masm_label under_8) {
    if (least_half < most_half) {
        int classes = __builtin_ctzl(most_half / least_half) + 1;
        int64_t split = least_half << (classes / 2);
        struct masm_label above = label_above(a, split);
        ASM(cmpq, t->bytes, split);
        ASM(jcc, CC_ABOVE, above);
        choose_size(a, t, least_half, split / 2, under_8);
        ASM(bind, above);
        choose_size(a, t, split, most_half, under_8);
    } else if (least_half <= BLOCK_VECTORS * t->vector) {
        if (least_half == 8) {
            ASM(cmpl, t->bytes, 8);
            ASM(jcc, CC_BELOW, under_8);
        }
        move_ends(a, t, least_half);
    } else {
        move_long_range(a, t);
    }
}

static void move_any_size(struct masm *a, const struct transfer *t) {
    LABEL(under_8);
    if (t->element > 1)
        ASM(shlq, t->bytes, __builtin_ctzl(t->element));
    choose_size(a, t, 8, 2 * BLOCK_VECTORS * t->vector, under_8);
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
        if (t.has_fast_strings && total >= MIN_STRING_VECTORS * t.vector)
            move_string(a, &t);
        loop_up(a, &t);
        return;
    }
    while (size > total)
        size /= 2;
    ASM(comment, "%ld bytes in moves of %ld", total, size);
    for (int64_t done = 0; done < total; done += size) {
        int64_t offset = done + size <= total ? done : total - size;
        ASM(load_piece, piece_of(&t, size, 0), mem(t.from, offset));
        ASM(store_piece, mem(t.to, offset), piece_of(&t, size, 0));
    }
    ASM(return_after, piece_of(&t, size, 0));
}
