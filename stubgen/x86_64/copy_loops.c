#include "stubgen/x86_64/copy_loops.h"

#include <stubscope/x86_64/shorthand.h>

#include "stubgen/x86_64/chunks.h"

enum {
    /* The temporaries of the loops, after those of a block. */
    SAVED_BLOCK = BLOCK_VECTORS,
    SAVED_VECTOR = 2 * BLOCK_VECTORS,
    /* 4K aliasing: rep movs stalls if, modulo a page, `to` is up to this far past `from`. */
    ALIASING_BYTES = 256,
    PAGE_BYTES = 4096,
};

static struct chunk chunk_of(const struct transfer *t, int64_t size, int temporary) {
    return (struct chunk){t->vector, size, t->kind == FILL ? 0 : temporary};
}

static struct x64_mem offset_by(struct x64_mem place, int64_t bytes) {
    place.displacement += bytes;
    return place;
}

/* Adjacent chunks, in the temporaries from `first` up. */
struct run {
    int64_t size;
    int count;
    int first;
};

static void load_run(struct masm *a, const struct transfer *t, struct run run,
                     struct x64_mem from) {
    for (int i = 0; i < run.count && t->kind != FILL; i++)
        ASM(load_chunk, chunk_of(t, run.size, run.first + i), offset_by(from, i * run.size));
}

static void store_run(struct masm *a, const struct transfer *t, struct x64_mem to, struct run run) {
    for (int i = 0; i < run.count; i++)
        ASM(store_chunk, offset_by(to, i * run.size), chunk_of(t, run.size, run.first + i));
}

void stubgen_move_head_and_tail(struct masm *a, const struct transfer *t, int64_t half) {
    int64_t size = half < t->vector ? half : t->vector;
    int count = (int)(half / size);
    struct run head = {size, count, 0}, tail = {size, count, count};
    ASM(comment, "the first %ld bytes and the last %ld", half, half);
    if (t->kind == FILL && size >= 16)
        ASM(broadcast_chunk, chunk_of(t, size, 0));
    load_run(a, t, head, mem(t->from, 0));
    load_run(a, t, tail, mem_index_at(t->from, t->bytes, 1, -half));
    store_run(a, t, mem(t->to, 0), head);
    store_run(a, t, mem_index_at(t->to, t->bytes, 1, -half), tail);
    ASM(return_after, chunk_of(t, size, 0));
}

/* The head and the tail are loaded first, because the loop may overwrite them. */
void stubgen_loop_up(struct masm *a, const struct transfer *t) {
    const int64_t vector = t->vector, block_bytes = BLOCK_VECTORS * vector;
    const struct run block = {vector, BLOCK_VECTORS, 0},
                     tail = {vector, BLOCK_VECTORS, SAVED_BLOCK}, head = {vector, 1, SAVED_VECTOR};
    const struct x64_gpr cursor = r8, last_block = r9;
    LABEL(next_block);
    ASM(comment, "upwards in aligned blocks of %ld bytes", block_bytes);
    if (t->kind == FILL)
        ASM(broadcast_chunk, chunk_of(t, vector, 0));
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
    ASM(return_after, chunk_of(t, vector, 0));
}

void stubgen_loop_down(struct masm *a, const struct transfer *t) {
    const int64_t vector = t->vector, block_bytes = BLOCK_VECTORS * vector;
    const struct run block = {vector, BLOCK_VECTORS, 0},
                     head = {vector, BLOCK_VECTORS, SAVED_BLOCK}, tail = {vector, 1, SAVED_VECTOR};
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
    ASM(return_after, chunk_of(t, vector, 0));
}

void stubgen_rep_movs(struct masm *a, const struct transfer *t) {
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
    ASM(return_after, chunk_of(t, t->vector, 0));
    ASM(bind, by_vectors);
}
