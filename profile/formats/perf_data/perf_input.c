#include "profile/formats/perf_data/perf_input.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "base/error.h"

#define BLOCK_SIZE ((size_t)1 << 20)
#define FAST_LEVEL 1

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

static void pack_stream(struct perf_input *input, size_t head_size, FILE *rest) {
    ZSTD_CCtx *packer = ZSTD_createCCtx();
    size_t room = ZSTD_compressBound(BLOCK_SIZE);
    g_autofree uint8_t *packed = g_malloc(room);
    uint64_t packed_total = 0;
    for (size_t size = BLOCK_SIZE; size == BLOCK_SIZE && !input->is_cut; head_size = 0) {
        size = head_size + fread(input->unpacked + head_size, 1, BLOCK_SIZE - head_size, rest);
        if (ferror(rest))
            input->failure = errno;
        size_t packed_size =
            ZSTD_compressCCtx(packer, packed, room, input->unpacked, size, FAST_LEVEL);
        if (ZSTD_isError(packed_size))
            g_error("out of memory");
        g_ptr_array_add(input->blocks, g_bytes_new(packed, packed_size));
        input->size += size;
        packed_total += packed_size;
        input->is_cut = size == BLOCK_SIZE && packed_total >> 20 >= PERF_STREAM_MAX_MIB;
    }
    input->unpacked_index = input->blocks->len - 1;
    ZSTD_freeCCtx(packer);
}

struct perf_input *perf_input_of_stream(const void *head, size_t head_size, FILE *rest) {
    struct perf_input *input = g_new(struct perf_input, 1);
    *input = (struct perf_input){
        .has_times = true,
        .times.born = g_get_real_time(),
        .fd = -1,
        .blocks = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
        .unpacked = memcpy(g_malloc(BLOCK_SIZE), head, head_size),
    };
    pack_stream(input, head_size, rest);
    input->times.written = g_get_real_time();
    return input;
}

void perf_input_free(struct perf_input *input) {
    if (!input)
        return;
    g_clear_pointer(&input->blocks, g_ptr_array_unref);
    g_free(input->unpacked);
    g_free(input);
}

static ssize_t read_block(struct perf_input *input, uint64_t offset, void *target, size_t size) {
    if (offset / BLOCK_SIZE != input->unpacked_index) {
        input->unpacked_index = offset / BLOCK_SIZE;
        gsize packed_size;
        const void *packed =
            g_bytes_get_data(input->blocks->pdata[input->unpacked_index], &packed_size);
        if (ZSTD_isError(ZSTD_decompress(input->unpacked, BLOCK_SIZE, packed, packed_size)))
            g_error("out of memory");
    }
    size = MIN(size, BLOCK_SIZE - offset % BLOCK_SIZE);
    memcpy(target, input->unpacked + offset % BLOCK_SIZE, size);
    return (ssize_t)size;
}

size_t perf_input_read(struct perf_input *input, uint64_t offset, void *target, size_t size) {
    size = offset < input->size ? MIN(size, input->size - offset) : 0;
    size_t done = 0;
    while (done < size) {
        uint8_t *rest = (uint8_t *)target + done;
        ssize_t count =
            input->blocks
                ? read_block(input, offset + done, rest, size - done)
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
