#include "profile/sampling/spool.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/error.h"
#include "base/file.h"
#include "base/temporary.h"

/* Small enough to be compressed in a few milliseconds. */
#define BLOCK_SIZE ((size_t)512 << 10)

/* Followed by the addresses that are not shared, then by the top of the stack. */
struct entry {
    struct sample sample;  /* its pointers mean nothing here */
    uint16_t shared_depth; /* how many outermost addresses the entry before it has too */
};

struct block {
    size_t used;
    uint8_t bytes[BLOCK_SIZE];
};

struct spool {
    int fd;
    bool is_full;         /* its disk */
    GArray *packed_sizes; /* uLong, for each block in the file */
    guint blocks_read;
    off_t bytes_read;
    struct block newest;
    struct block loaded;
    const struct block *reading; /* NULL before the first */
    size_t read_position;
    /* The last stack added or read, with its outermost address at the end. */
    uint64_t stack[SAMPLE_MAX_DEPTH];
    uint16_t stack_depth;
    struct sample current;
    size_t current_position;
};

struct spool *spool_new(void) {
    struct spool *spool = g_new0(struct spool, 1);
    spool->fd = -1;
    spool->packed_sizes = g_array_new(FALSE, FALSE, sizeof(uLong));
    return spool;
}

void spool_free(struct spool *spool) {
    if (!spool)
        return;
    close_if_open(spool->fd);
    g_array_unref(spool->packed_sizes);
    g_free(spool);
}

static bool write_block(struct spool *spool, GError **error) {
    if (spool->fd < 0)
        spool->fd = open_temporary_file(error);
    if (spool->fd < 0)
        return false;
    uLong size = compressBound(spool->newest.used);
    g_autofree Bytef *packed = g_malloc(size);
    if (compress2(packed, &size, spool->newest.bytes, spool->newest.used, Z_BEST_SPEED) != Z_OK)
        g_error("out of memory");
    if (!write_temporary_file(spool->fd, packed, size, error))
        return false;
    g_array_append_val(spool->packed_sizes, size);
    spool->newest.used = 0;
    return true;
}

static void append(struct block *block, const void *bytes, size_t size) {
    if (size > 0)
        memcpy(block->bytes + block->used, bytes, size);
    block->used += size;
}

bool spool_add(struct spool *spool, const struct sample *sample, GError **error) {
    uint64_t *stack = spool->stack + SAMPLE_MAX_DEPTH - sample->depth;
    size_t fewest = sample->depth - MIN(sample->depth, spool->stack_depth);
    size_t fresh = sample->depth;
    while (fresh > fewest && stack[fresh - 1] == sample->addresses[fresh - 1])
        fresh--;

    size_t size = sizeof(struct entry) + fresh * sizeof *stack + sample->stack_size;
    if (size > sizeof spool->newest.bytes - spool->newest.used) {
        spool->is_full = spool->is_full || !write_block(spool, error);
        if (spool->is_full)
            return false;
    }
    struct entry entry = {*sample, (uint16_t)(sample->depth - fresh)};
    append(&spool->newest, &entry, sizeof entry);
    append(&spool->newest, sample->addresses, fresh * sizeof *stack);
    append(&spool->newest, sample->stack, sample->stack_size);
    memcpy(stack, sample->addresses, fresh * sizeof *stack);
    spool->stack_depth = sample->depth;
    return true;
}

static bool load_block(struct spool *spool) {
    uLong packed_size = g_array_index(spool->packed_sizes, uLong, spool->blocks_read++);
    g_autofree Bytef *packed = g_malloc(packed_size);
    uLong size = BLOCK_SIZE;
    errno = EIO;
    if (pread(spool->fd, packed, packed_size, spool->bytes_read) != (ssize_t)packed_size ||
        uncompress(spool->loaded.bytes, &size, packed, packed_size) != Z_OK)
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

const struct sample *spool_next(struct spool *spool, GError **error) {
    bool block_ended = !spool->reading || spool->read_position == spool->reading->used;
    if (block_ended && !next_block(spool, error))
        return NULL;
    spool->current_position = spool->read_position;
    const uint8_t *bytes = spool->reading->bytes + spool->read_position;
    struct entry entry;
    memcpy(&entry, bytes, sizeof entry);
    struct sample *sample = &spool->current;
    *sample = entry.sample;
    uint64_t *stack = spool->stack + SAMPLE_MAX_DEPTH - sample->depth;
    size_t fresh_size = (size_t)(sample->depth - entry.shared_depth) * sizeof *stack;
    sample->addresses = memcpy(stack, bytes + sizeof entry, fresh_size);
    sample->stack = bytes + sizeof entry + fresh_size;
    spool->read_position += sizeof entry + fresh_size + sample->stack_size;
    return sample;
}

void spool_put_back(struct spool *spool) {
    spool->read_position = spool->current_position;
}
