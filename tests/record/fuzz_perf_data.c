/* The first byte picks how the rest is read: as a whole perf.data, or behind a sound header as
 * records, plain or compressed. Nothing is named, so no made-up path is opened. */
#include <zstd.h>

#include "tests/record/made_up_file.h"
#include "tests/support/fuzz.h"

#define BLOCK_SIZE 37

enum reading {
    AS_FILE,
    AS_RECORDS,
    AS_COMPRESSED_RECORDS,
    READINGS
};

static void append_compressed(GByteArray *file, const uint8_t *records, size_t size) {
    g_autofree uint8_t *packed = g_malloc(ZSTD_compressBound(size));
    size = ZSTD_compress(packed, ZSTD_compressBound(size), records, size, 1);
    for (size_t done = 0; done < size; done += BLOCK_SIZE)
        append_record(file, TOOL_RECORD_COMPRESSED, 0, packed + done, MIN(size - done, BLOCK_SIZE));
}

static void read_sample(const struct sample *sample, void *context) {
    uint64_t *sum = context;
    for (size_t i = 0; i < sample->depth; i++)
        *sum += sample->addresses[i];
    for (size_t i = 0; i < sample->stack_size; i++)
        *sum += sample->stack[i];
    if (sample->kernel_depth > sample->depth)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2)
        return 0;
    enum reading reading = data[0] % READINGS;
    uint64_t fields = PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER;
    g_autoptr(GByteArray) bytes = begin_file(fields, data[0] / READINGS);
    if (reading == AS_FILE)
        g_byte_array_set_size(bytes, sizeof "PERFILE2" - 1);
    if (reading == AS_COMPRESSED_RECORDS)
        append_compressed(bytes, data + 1, size - 1);
    else
        g_byte_array_append(bytes, data + 1, (guint)size - 1);

    int fd = descriptor_with(bytes->data, bytes->len);
    g_autoptr(PerfFile) file = perf_file_new(perf_input_of_file(fd), "fuzz");
    if (perf_file_read_header(file, NULL) && perf_file_read_records(file, NULL))
        perf_file_visit_samples(file, read_sample, &(uint64_t){0}, NULL);
    close(fd);
    return 0;
}
