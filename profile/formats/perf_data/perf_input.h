/* The bytes of a perf.data, which is read twice. A stream cannot be, so it is kept, compressed.
 * Its stacks may hold secrets, so what outgrows memory goes to a temporary file only encrypted,
 * with a key that ends with this process. */
#pragma once

#include <stdio.h>

#include "base/file.h"

struct perf_input {
    uint64_t size;
    bool has_times;
    struct file_times times; /* for a stream, when it began and ended */
    int failure;             /* the errno of a read that failed, or 0 */
    GError *cut;             /* why the rest of a stream could not be kept; or NULL */

    int fd;                     /* -1 for a stream */
    struct kept_stream *stream; /* or NULL */
};

/* The descriptor stays the caller's. */
struct perf_input *perf_input_of_file(int fd);
/* Reads the rest of a stream whose first `head_size` bytes the caller has taken. */
struct perf_input *perf_input_of_stream(const void *head, size_t head_size, FILE *rest);
void perf_input_free(struct perf_input *input);

/* Returns how many bytes there were: fewer only at the end, or after a failure. */
size_t perf_input_read(struct perf_input *input, uint64_t offset, void *target, size_t size);

/* False, with an error, if a read has failed. */
bool perf_input_check(const struct perf_input *input, const char *name, GError **error);
