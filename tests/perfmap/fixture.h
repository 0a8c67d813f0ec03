/* A scratch folder and a handle for each unit test, and readers for the files that result. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/perfmap/code.h"
#include "tests/support/unit.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
/* An address at which nothing is mapped. Only the jitdump would read the code. */
#define AT(offset) ((const char *)((uintptr_t)1 << 36) + (offset))
#define TEST(name)                                              \
    static void name##_body(void);                              \
    static void name(void **state) {                            \
        (void)state;                                            \
        name##_body();                                          \
    }                                                           \
    __attribute__((constructor)) static void name##_add(void) { \
        add_test(#name, name);                                  \
    }                                                           \
    static void name##_body(void)

extern struct fixture {
    char dir[64];
    struct perfmap *map; /* closed after the test */
    char message[2048];  /* of the latest diagnostic */
} fixture;

void add_test(const char *name, CMUnitTestFunction test);
/* Fills in the size, the folder and the diagnostic callback. */
struct perfmap *open_with(struct perfmap_options options);
struct perfmap *open_sinks(uint32_t sinks);
void close_map(void);
struct perfmap_stats stats(void);
/* Function number N is 16 bytes at AT(16 * N). */
void publish_many(size_t first, size_t count);
/* "" where there is no symbol. These strings last until the next call. */
const char *name_at(const void *address);
const char *perf_map_path(pid_t pid);
/* The first file in the folder that matches, or NULL. */
const char *find_file(const char *pattern);
uint64_t bytes_on_disk(void);
void write_file(const char *path, const char *text);
/* Fails the test unless the child exits with 0. */
void expect_success(pid_t child);

struct entry {
    uint64_t start, size;
    const char *name;
};

/* The readers fail the test at anything malformed. What they return lasts until the next read. */
struct entries {
    struct entry *all;
    size_t count;
    size_t unwind_records;
};
const char *read_file(const char *path, size_t *size);
/* Without the lines that have been voided. */
struct entries read_perf_map(pid_t pid);
struct entries read_jitdump(const char *path);
/* What is live at its end. */
struct entries read_journal(const char *path);
/* The last one that starts there, or NULL. */
const struct entry *entry_at(struct entries entries, const void *start);
/* Sorts them too. */
void assert_disjoint(struct entries entries);
void assert_entry(struct entries entries, const void *start, const char *name);
