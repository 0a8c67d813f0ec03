#include "profile/formats/perf_data/perf_input.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "base/error.h"
#include "base/temporary.h"

#define BLOCK_SIZE ((size_t)1 << 20)
#define IN_MEMORY_MAX ((uint64_t)32 << 20)
#define FAST_LEVEL 1

struct block {
    uint64_t offset; /* among the packed bytes */
    size_t size;
    uint8_t *bytes; /* NULL if they are in the file */
};

struct kept_stream {
    GArray *blocks;
    uint64_t packed_size;
    int fd;              /* of the temporary file; or -1 */
    uint64_t file_start; /* the offset of its first block */
    uint8_t key[32];
    uint64_t unpacked_index;
    uint8_t unpacked[BLOCK_SIZE];
    uint8_t packed[ZSTD_COMPRESSBOUND(BLOCK_SIZE)];
};

struct perf_input *perf_input_of_file(int fd) {
    struct perf_input *input = g_new0(struct perf_input, 1);
    input->fd = fd;
    struct stat status;
    if (fstat(fd, &status) == 0)
        input->size = (uint64_t)status.st_size;
    else
        input->failure = errno;
    input->has_times = file_times_at(fd, "", &input->times);
    return input;
}

/* Encrypts or decrypts: MGF1 over SHA-512, which GLib has, with a seed for each block. */
static void apply_mask(const struct kept_stream *stream, uint64_t index, uint8_t *bytes,
                       size_t size) {
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA512);
    uint8_t mask[64];
    for (uint32_t counter = 0; counter * sizeof mask < size; counter++) {
        g_checksum_reset(hash);
        g_checksum_update(hash, stream->key, sizeof stream->key);
        g_checksum_update(hash, (const guchar *)&index, sizeof index);
        g_checksum_update(hash, (const guchar *)&(uint32_t){GUINT32_TO_BE(counter)},
                          sizeof counter);
        g_checksum_get_digest(hash, mask, &(gsize){sizeof mask});
        for (size_t i = 0, at = counter * sizeof mask; i < sizeof mask && at < size; i++)
            bytes[at++] ^= mask[i];
    }
}

static bool keep_block(struct kept_stream *stream, size_t size, GError **error) {
    struct block block = {stream->packed_size, size, NULL};
    if (stream->packed_size < IN_MEMORY_MAX) {
        block.bytes = g_memdup2(stream->packed, size);
    } else {
        if (stream->fd < 0) {
            if (getentropy(stream->key, sizeof stream->key) != 0)
                return fail_with(error, ERROR_SYSTEM, "cannot make a key: %s", g_strerror(errno));
            stream->fd = open_temporary_file(error);
            stream->file_start = stream->packed_size;
        }
        apply_mask(stream, stream->blocks->len, stream->packed, size);
        if (stream->fd < 0 || !write_temporary_file(stream->fd, stream->packed, size, error))
            return false;
    }
    g_array_append_val(stream->blocks, block);
    stream->packed_size += size;
    return true;
}

static void keep_stream(struct perf_input *input, size_t head_size, FILE *rest) {
    struct kept_stream *stream = input->stream;
    ZSTD_CCtx *packer = ZSTD_createCCtx();
    for (size_t size = BLOCK_SIZE; size == BLOCK_SIZE; head_size = 0) {
        size = head_size + fread(stream->unpacked + head_size, 1, BLOCK_SIZE - head_size, rest);
        if (ferror(rest))
            input->failure = errno;
        size_t packed_size = ZSTD_compressCCtx(packer, stream->packed, sizeof stream->packed,
                                               stream->unpacked, size, FAST_LEVEL);
        if (ZSTD_isError(packed_size))
            g_error("out of memory");
        stream->unpacked_index = stream->blocks->len;
        if (!keep_block(stream, packed_size, &input->cut))
            break;
        input->size += size;
    }
    ZSTD_freeCCtx(packer);
}

struct perf_input *perf_input_of_stream(const void *head, size_t head_size, FILE *rest) {
    struct kept_stream *stream = g_new0(struct kept_stream, 1);
    stream->blocks = g_array_new(FALSE, FALSE, sizeof(struct block));
    stream->fd = -1;
    memcpy(stream->unpacked, head, head_size);
    struct perf_input *input = g_new(struct perf_input, 1);
    *input = (struct perf_input){
        .has_times = true, .times.born = g_get_real_time(), .fd = -1, .stream = stream};
    keep_stream(input, head_size, rest);
    input->times.written = g_get_real_time();
    return input;
}

void perf_input_free(struct perf_input *input) {
    struct kept_stream *stream = input->stream;
    if (stream) {
        for (guint i = 0; i < stream->blocks->len; i++)
            g_free(g_array_index(stream->blocks, struct block, i).bytes);
        g_array_unref(stream->blocks);
        close_if_open(stream->fd);
        g_free(stream);
    }
    g_clear_error(&input->cut);
    g_free(input);
}

static bool unpack_block(struct kept_stream *stream, uint64_t index) {
    const struct block *block = &g_array_index(stream->blocks, struct block, index);
    errno = EIO;
    if (!block->bytes) {
        off_t offset = (off_t)(block->offset - stream->file_start);
        if (pread(stream->fd, stream->packed, block->size, offset) != (ssize_t)block->size)
            return false;
        apply_mask(stream, index, stream->packed, block->size);
    }
    bool unpacked = !ZSTD_isError(
        ZSTD_decompress(stream->unpacked, BLOCK_SIZE, block->bytes ?: stream->packed, block->size));
    stream->unpacked_index = unpacked ? index : UINT64_MAX;
    return unpacked;
}

static ssize_t read_block(struct kept_stream *stream, uint64_t offset, void *target, size_t size) {
    if (offset / BLOCK_SIZE != stream->unpacked_index && !unpack_block(stream, offset / BLOCK_SIZE))
        return -1;
    size = MIN(size, BLOCK_SIZE - offset % BLOCK_SIZE);
    memcpy(target, stream->unpacked + offset % BLOCK_SIZE, size);
    return (ssize_t)size;
}

size_t perf_input_read(struct perf_input *input, uint64_t offset, void *target, size_t size) {
    size = offset < input->size ? MIN(size, input->size - offset) : 0;
    size_t done = 0;
    while (done < size) {
        uint8_t *rest = (uint8_t *)target + done;
        ssize_t count =
            input->stream
                ? read_block(input->stream, offset + done, rest, size - done)
                : TEMP_FAILURE_RETRY(pread(input->fd, rest, size - done, (off_t)(offset + done)));
        if (count < 0)
            input->failure = errno;
        if (count <= 0)
            break;
        done += (size_t)count;
    }
    return done;
}

bool perf_input_check(const struct perf_input *input, const char *name, GError **error) {
    return !input->failure ||
           fail_with(error, ERROR_SYSTEM, "cannot read %s: %s", name, g_strerror(input->failure));
}
