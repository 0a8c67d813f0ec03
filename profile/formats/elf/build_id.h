/* The hash that a linker leaves in an ELF file, and the kernel in a mapping event. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define BUILD_ID_MAX 20

struct build_id {
    uint8_t size; /* 0 if unknown */
    uint8_t bytes[BUILD_ID_MAX];
};

struct build_id build_id_from_bytes(const void *bytes, size_t size);
struct build_id build_id_of_file(int fd);
struct build_id build_id_of_running_kernel(void);

/* Old perf pads a short id with zeros, so sizes do not count. */
bool build_id_equal(const struct build_id *a, const struct build_id *b);

/* "FOLDER/.build-id/ab/cdef...SUFFIX", for g_free. */
char *build_id_path(const struct build_id *id, const char *folder, const char *suffix);

/* The copy, such as "elf" or "kallsyms", that `perf record` keeps under ~/.debug. For g_free. */
char *build_id_cache_path(const struct build_id *id, const char *file);
