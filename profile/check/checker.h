/* What the parts of the check share. */
#pragma once

#include <sys/stat.h>

#include "profile/check/check.h"
#include "profile/published/file_window.h"
#include "profile/published/process.h"

struct checker {
    struct check_report *report;
    struct file_window window;
    const char *path; /* NULL where only the contents count */
    struct stat status;
    GArray *mappings; /* of the file's writer, if that is running; else NULL */
};

void checker_report(struct checker *checker, enum rule_id rule, uint64_t place, const char *format,
                    ...) G_GNUC_PRINTF(4, 5);

/* For the entries of both formats. False for a range that holds no address. */
bool check_range(struct checker *checker, uint64_t place, uint64_t address, uint64_t size);
void check_folded_name(struct checker *checker, uint64_t place, const char *name, size_t length);

/* Both stop once they have counted more than CHECK_ENTRIES_MAX. */
void check_perf_map(struct checker *checker);
void check_jitdump(struct checker *checker);

/* The rules about a file's name, its owner and its running writer. These set `mappings`. */
void check_map_surroundings(struct checker *checker);
void check_dump_surroundings(struct checker *checker, pid_t writer);
/* Whether consumers will look for this entry, given the memory in which it lies. */
void check_entry_memory(struct checker *checker, uint64_t place, uint64_t address);
