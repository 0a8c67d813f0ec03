/* Copies and fills.
 *
 * Up to 128 bytes, a routine moves the two ends of the range, which may overlap in the middle;
 * above that it loops over aligned blocks between them. The architecture lets an unaligned ldr or
 * ldp tear anywhere, but keeps each aligned lane of ld1 and st1 whole. So moves are those two, with
 * the element as the lane. They take any address, so the aligned variants have the same code. */
#include <stubscope/aarch64/shorthand.h>

#include "stubgen/backend.h"

enum {
    VECTOR = 16,
    BLOCK = 4 * VECTOR,
    MAX_UNROLLED = 4 * BLOCK, /* of a copy_N */
    /* The first registers of three groups. v8 to v15 are callee-saved. */
    MOVING = 0,
    SAVED_BLOCK = 4,
    SAVED_VECTOR = 16,
};

enum transfer_kind {
    COPY_UP,
    COPY_DOWN,
    FILL, /* with the pattern in v0 to v3 */
};

struct transfer {
    enum transfer_kind kind;
    enum stub_element element;
    struct a64_gpr from, to;
};

static const struct a64_gpr length = {2}, from_end = {3}, to_end = {4}, cursor = {5}, step = {6};

static struct transfer transfer_of(enum transfer_kind kind, enum stub_element element) {
    return (struct transfer){kind, element, arg0, kind == FILL ? arg0 : arg1};
}

static struct a64_lanes lanes_of(const struct transfer *t, int64_t size) {
    return (struct a64_lanes){(uint8_t)(t->element << 1 | (size >= VECTOR))};
}

static int64_t vectors_in(int64_t size) {
    return (size + VECTOR - 1) / VECTOR;
}

static void load_run(struct masm *a, const struct transfer *t, int first, int64_t size,
                     struct a64_mem from) {
    if (t->kind != FILL)
        ASM(ld1, lanes_of(t, size), vreg(first), vectors_in(size), from);
}

static void store_run(struct masm *a, const struct transfer *t, int first, int64_t size,
                      struct a64_mem to) {
    ASM(st1, lanes_of(t, size), vreg(t->kind == FILL ? MOVING : first), vectors_in(size), to);
}

/* Moves from_end and to_end back to the last `size` bytes. */
static void step_back_from_ends(struct masm *a, const struct transfer *t, int64_t size) {
    if (t->kind != FILL)
        ASM(sub, from_end, from_end, size);
    ASM(sub, to_end, to_end, size);
}

/* For `half` to twice `half` bytes. All loads precede the stores, so any overlap is safe. */
static void move_head_and_tail(struct masm *a, const struct transfer *t, int64_t half) {
    ASM(comment, "the first %ld bytes and the last %ld", half, half);
    step_back_from_ends(a, t, half);
    load_run(a, t, MOVING, half, mem(t->from, 0));
    load_run(a, t, SAVED_BLOCK, half, mem(from_end, 0));
    store_run(a, t, MOVING, half, mem(t->to, 0));
    store_run(a, t, SAVED_BLOCK, half, mem(to_end, 0));
    ASM(leaf_return);
}

/* Points `from` at the source of the byte at `cursor`. */
static void follow_cursor(struct masm *a, const struct transfer *t) {
    if (t->kind != FILL) {
        ASM(sub, t->from, t->from, t->to);
        ASM(add, t->from, t->from, cursor);
    }
}

/* For more than two blocks. The head and the tail are loaded first: the loop may overwrite them. */
static void loop_up(struct masm *a, const struct transfer *t) {
    LABEL(next_block);
    ASM(comment, "upwards in aligned blocks of %d bytes", BLOCK);
    step_back_from_ends(a, t, BLOCK);
    load_run(a, t, SAVED_VECTOR, VECTOR, mem(t->from, 0));
    load_run(a, t, SAVED_BLOCK, BLOCK, mem(from_end, 0));
    ASM(add, cursor, t->to, VECTOR);
    ASM(and, cursor, cursor, -VECTOR);
    follow_cursor(a, t);
    ASM(bind, next_block);
    load_run(a, t, MOVING, BLOCK, mem_post(t->from, BLOCK));
    store_run(a, t, MOVING, BLOCK, mem_post(cursor, BLOCK));
    ASM(cmp, cursor, to_end);
    ASM(bcond, CC_LO, next_block);
    store_run(a, t, SAVED_BLOCK, BLOCK, mem(to_end, 0));
    store_run(a, t, SAVED_VECTOR, VECTOR, mem(t->to, 0));
    ASM(leaf_return);
}

static void loop_down(struct masm *a, const struct transfer *t) {
    LABEL(previous_block);
    ASM(comment, "downwards in aligned blocks of %d bytes", BLOCK);
    ASM(sub, cursor, to_end, BLOCK + 1);
    ASM(and, cursor, cursor, -VECTOR);
    step_back_from_ends(a, t, VECTOR);
    load_run(a, t, SAVED_BLOCK, BLOCK, mem(t->from, 0));
    load_run(a, t, SAVED_VECTOR, VECTOR, mem(from_end, 0));
    follow_cursor(a, t);
    ASM(load_constant, step, -BLOCK);
    ASM(bind, previous_block);
    load_run(a, t, MOVING, BLOCK, mem_post_by(t->from, step));
    store_run(a, t, MOVING, BLOCK, mem_post_by(cursor, step));
    ASM(cmp, cursor, t->to);
    ASM(bcond, CC_HI, previous_block);
    store_run(a, t, SAVED_BLOCK, BLOCK, mem(t->to, 0));
    store_run(a, t, SAVED_VECTOR, VECTOR, mem(to_end, 0));
    ASM(leaf_return);
}

static void load_chunk(struct masm *a, int64_t size, struct a64_gpr reg, struct a64_mem from) {
    if (size == 1)
        ASM(ldrb, reg, from);
    else if (size == 2)
        ASM(ldrh, reg, from);
    else if (size == 4)
        ASM(ldrw, reg, from);
    else
        ASM(ldr, reg, from);
}

static void store_chunk(struct masm *a, int64_t size, struct a64_gpr reg, struct a64_mem to) {
    if (size == 1)
        ASM(strb, reg, to);
    else if (size == 2)
        ASM(strh, reg, to);
    else if (size == 4)
        ASM(strw, reg, to);
    else
        ASM(str, reg, to);
}

/* The first chunk, the last and perhaps the one at offset `step`. */
static void move_chunks(struct masm *a, const struct transfer *t, int64_t size, int count) {
    const struct a64_mem from[] = {mem(t->from, 0), mem(from_end, -size),
                                   mem_index(t->from, step, 0)};
    const struct a64_mem to[] = {mem(t->to, 0), mem(to_end, -size), mem_index(t->to, step, 0)};
    if (t->kind == FILL)
        ASM(fmov_ws, x9, v0);
    for (int i = 0; i < count && t->kind != FILL; i++)
        load_chunk(a, size, gpr(9 + i), from[i]);
    for (int i = 0; i < count; i++)
        store_chunk(a, size, gpr(t->kind == FILL ? 9 : 9 + i), to[i]);
}

static void move_under_8(struct masm *a, const struct transfer *t) {
    int64_t element = 1 << t->element;
    LABEL(done);
    if (t->element == STUB_JBYTE) {
        LABEL(under_4);
        ASM(tbz, length, 2, under_4);
        move_chunks(a, t, 4, 2);
        ASM(leaf_return);
        ASM(bind, under_4);
    }
    if (t->element != STUB_JLONG)
        ASM(cbz, length, done);
    if (t->element == STUB_JINT) {
        move_chunks(a, t, element, 1);
    } else if (t->element != STUB_JLONG) {
        ASM(comment, "the first, the last and the middle of up to three elements");
        ASM(lsr, step, length, 1);
        ASM(and, step, step, element);
        move_chunks(a, t, element, 3);
    }
    ASM(bind, done);
    ASM(leaf_return);
}

static void move_any_size(struct masm *a, const struct transfer *t) {
    LABEL(under_8);
    LABEL(under_16);
    LABEL(above_32);
    LABEL(above_64);
    LABEL(above_128);
    if (t->element != STUB_JBYTE)
        ASM(lsl, length, length, t->element);
    if (t->kind != FILL)
        ASM(add, from_end, t->from, length);
    ASM(add, to_end, t->to, length);
    ASM(cmp, length, 32);
    ASM(bcond, CC_HI, above_32);
    ASM(cmp, length, 16);
    ASM(bcond, CC_LO, under_16);
    move_head_and_tail(a, t, 16);
    ASM(bind, under_16);
    /* An empty range overlaps nothing, so it never takes the downward copy. */
    if (t->kind == COPY_DOWN && t->element == STUB_JLONG) {
        move_head_and_tail(a, t, 8);
    } else {
        ASM(tbz, length, 3, under_8);
        move_head_and_tail(a, t, 8);
        ASM(bind, under_8);
        move_under_8(a, t);
    }

    ASM(bind, above_32);
    ASM(cmp, length, 64);
    ASM(bcond, CC_HI, above_64);
    move_head_and_tail(a, t, 32);
    ASM(bind, above_64);
    ASM(cmp, length, 128);
    ASM(bcond, CC_HI, above_128);
    move_head_and_tail(a, t, 64);
    ASM(bind, above_128);
    if (t->kind == COPY_DOWN)
        loop_down(a, t);
    else
        loop_up(a, t);
}

/* void (const void *from, void *to, size_t count) */
void stubgen_emit_disjoint_copy(struct masm *a, struct array_kind kind,
                                struct masm_label no_overlap) {
    struct transfer t = transfer_of(COPY_UP, kind.element);
    ASM(enter);
    ASM(bind, no_overlap);
    move_any_size(a, &t);
}

void stubgen_emit_conjoint_copy(struct masm *a, struct array_kind kind,
                                struct masm_label no_overlap) {
    struct transfer t = transfer_of(COPY_DOWN, kind.element);
    ASM(enter);
    ASM(comment, "unless `to` lies inside the source, go on in the disjoint copy, at no_overlap");
    ASM(sub, x9, t.to, t.from);
    ASM(cmp, x9, lsl(arg2, kind.element));
    ASM(bcond, CC_HS, no_overlap);
    move_any_size(a, &t);
}

/* void (void *to, int64_t value, size_t count) */
void stubgen_emit_fill(struct masm *a, struct array_kind kind) {
    struct transfer t = transfer_of(FILL, kind.element);
    ASM(enter);
    ASM(vdup, lanes_of(&t, VECTOR), v0, arg1);
    for (int i = 1; i < BLOCK / VECTOR; i++)
        ASM(vorr, T16B, vreg(i), v0, v0);
    move_any_size(a, &t);
}

/* void (const void *from, void *to) */
void stubgen_emit_fixed_copy(struct masm *a, cpu_features features, size_t bytes) {
    (void)features;
    struct transfer t = transfer_of(COPY_UP, STUB_JBYTE);
    int64_t total = (int64_t)bytes, size = VECTOR;
    ASM(enter);
    if (total > MAX_UNROLLED) {
        ASM(load_constant, length, total);
        ASM(add, from_end, t.from, length);
        ASM(add, to_end, t.to, length);
        loop_up(a, &t);
        return;
    }
    while (size > total)
        size /= 2;
    ASM(comment, "%ld bytes in moves of %ld", total, size);
    for (int64_t done = 0; done < total;) {
        int64_t offset = done + size <= total ? done : total - size;
        if (size < VECTOR) {
            load_chunk(a, size, x9, mem(t.from, offset));
            store_chunk(a, size, x9, mem(t.to, offset));
        } else if (total - done < 2 * VECTOR) {
            ASM(ldrq, v0, mem(t.from, offset));
            ASM(strq, v0, mem(t.to, offset));
        } else {
            ASM(ldpq, v0, v1, mem(t.from, offset));
            ASM(stpq, v0, v1, mem(t.to, offset));
            done += size;
        }
        done += size;
    }
    ASM(leaf_return);
}
