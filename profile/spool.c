#include "profile/spool.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/temporary.h"

/* Small enough to be compressed in a few milliseconds. */
#define BLOCK_SIZE ((size_t)512 << 10)
#define FAST_LEVEL 1

/* Each entry is a sample up to its frames, how many of its outermost frames the entry before it has
 * too, and its other frames. */
#define HEAD_SIZE offsetof(struct unwound_sample, stack.frames)
G_STATIC_ASSERT(sizeof(struct unwound_sample) + sizeof(size_t) <= BLOCK_SIZE);

struct block {
    size_t used;
    uint8_t bytes[BLOCK_SIZE];
};

struct spool {
    int fd;
    bool is_full;         /* its disk */
    GArray *packed_sizes; /* size_t, for each block in the file */
    guint blocks_read;
    off_t bytes_read;
    const struct block *reading; /* NULL before the first */
    size_t read_position;
    uint64_t earliest;
    bool repeats;
    struct unwound_sample current; /* the last one added or read */
    struct block newest;
    struct block loaded;
};

struct spool *spool_new(void) {
    /* Most spools stay small, so their blocks are left untouched. */
    struct spool *spool = g_new(struct spool, 1);
    memset(spool, 0, offsetof(struct spool, current));
    spool->current.stack.depth = 0;
    spool->newest.used = 0;
    spool->fd = -1;
    spool->earliest = TIME_NEVER;
    spool->packed_sizes = g_array_new(FALSE, FALSE, sizeof(size_t));
    return spool;
}

void spool_free(struct spool *spool) {
    if (!spool)
        return;
    close_held_file(spool->fd);
    g_array_unref(spool->packed_sizes);
    g_free(spool);
}

static bool write_block(struct spool *spool, GError **error) {
    if (spool->fd < 0)
        spool->fd = open_temporary_file(error);
    if (spool->fd < 0)
        return false;
    size_t size = ZSTD_compressBound(spool->newest.used);
    g_autofree uint8_t *packed = g_malloc(size);
    size = ZSTD_compress(packed, size, spool->newest.bytes, spool->newest.used, FAST_LEVEL);
    if (ZSTD_isError(size))
        g_error("out of memory");
    if (!write_temporary_file(spool->fd, packed, size, error))
        return false;
    g_array_append_val(spool->packed_sizes, size);
    spool->newest.used = 0;
    return true;
}

static void append(struct block *block, const void *bytes, size_t size) {
    memcpy(block->bytes + block->used, bytes, size);
    block->used += size;
}

static bool is_same_frame(const struct stack_frame *a, const struct stack_frame *b) {
    return a->address == b->address && a->function == b->function && a->position == b->position &&
           a->flags == b->flags;
}

static size_t shared_depth(const struct call_stack *a, const struct call_stack *b) {
    size_t shared = 0;
    while (shared < MIN(a->depth, b->depth) &&
           is_same_frame(&a->frames[a->depth - 1 - shared], &b->frames[b->depth - 1 - shared]))
        shared++;
    return shared;
}

bool spool_add(struct spool *spool, const struct unwound_sample *sample, GError **error) {
    const struct call_stack *stack = &sample->stack;
    size_t shared = shared_depth(stack, &spool->current.stack);
    size_t fresh_size = (stack->depth - shared) * sizeof *stack->frames;
    if (HEAD_SIZE + sizeof shared + fresh_size > BLOCK_SIZE - spool->newest.used) {
        spool->is_full = spool->is_full || !write_block(spool, error);
        if (spool->is_full)
            return false;
    }
    append(&spool->newest, sample, HEAD_SIZE);
    append(&spool->newest, &shared, sizeof shared);
    append(&spool->newest, stack->frames, fresh_size);
    memcpy(&spool->current, sample, HEAD_SIZE + stack->depth * sizeof *stack->frames);
    spool->earliest = MIN(spool->earliest, sample->time);
    return true;
}

uint64_t spool_earliest(const struct spool *spool) {
    return spool ? spool->earliest : TIME_NEVER;
}

static bool load_block(struct spool *spool) {
    size_t packed_size = g_array_index(spool->packed_sizes, size_t, spool->blocks_read++);
    g_autofree uint8_t *packed = g_malloc(packed_size);
    errno = EIO;
    if (pread(spool->fd, packed, packed_size, spool->bytes_read) != (ssize_t)packed_size)
        return false;
    size_t size = ZSTD_decompress(spool->loaded.bytes, BLOCK_SIZE, packed, packed_size);
    if (ZSTD_isError(size))
        return false;
    spool->bytes_read += (off_t)packed_size;
    spool->loaded.used = size;
    return true;
}

static bool next_block(struct spool *spool, GError **error) {
    if (spool->reading == &spool->newest)
        return false;
    spool->read_position = 0;
    if (spool->blocks_read == spool->packed_sizes->len) {
        spool->reading = &spool->newest;
        return spool->newest.used > 0;
    }
    spool->reading = &spool->loaded;
    return load_block(spool) ||
           fail_with(error, ERROR_SYSTEM, "cannot read samples back from the temporary file: %s",
                     g_strerror(errno));
}

const struct unwound_sample *spool_next(struct spool *spool, GError **error) {
    if (spool->repeats) {
        spool->repeats = false;
        return &spool->current;
    }
    bool block_ended = !spool->reading || spool->read_position == spool->reading->used;
    if (block_ended && !next_block(spool, error))
        return NULL;
    const uint8_t *bytes = spool->reading->bytes + spool->read_position;
    struct call_stack *stack = &spool->current.stack;
    size_t last_depth = stack->depth, shared;
    memcpy(&spool->current, bytes, HEAD_SIZE);
    memcpy(&shared, bytes + HEAD_SIZE, sizeof shared);
    size_t fresh = stack->depth - shared;
    memmove(stack->frames + fresh, stack->frames + last_depth - shared,
            shared * sizeof *stack->frames);
    memcpy(stack->frames, bytes + HEAD_SIZE + sizeof shared, fresh * sizeof *stack->frames);
    spool->read_position += HEAD_SIZE + sizeof shared + fresh * sizeof *stack->frames;
    return &spool->current;
}

void spool_put_back(struct spool *spool) {
    spool->repeats = true;
}
