/* What the parts of the check share. */
#pragma once

#include <sys/stat.h>

#include "base/process.h"
#include "profile/check/check.h"
#include "profile/formats/file_window.h"

struct checker {
    struct check_report *report;
    struct file_window window;
    const char *path; /* NULL for check_contents */
    struct stat status;
    GArray *mappings; /* of the process that writes the file; NULL unless it is running */
};

void checker_report(struct checker *checker, enum rule_id rule, uint64_t position,
                    const char *format, ...) G_GNUC_PRINTF(4, 5);

/* For the entries of both formats. False if the range is empty or invalid. */
bool check_range(struct checker *checker, uint64_t position, uint64_t address, uint64_t size);
void check_folded_name(struct checker *checker, uint64_t position, const char *name, size_t length);

/* Both stop once they have counted more than CHECK_ENTRIES_MAX. */
void check_perf_map(struct checker *checker);
void check_jitdump(struct checker *checker);

/* The rules about a file's name, its owner and the process that writes it. Both set `mappings`. */
void check_map_file(struct checker *checker);
void check_dump_file(struct checker *checker, pid_t writer);
/* Reports an entry in a file-backed mapping, where consumers may not look for generated code. */
void check_entry_mapping(struct checker *checker, uint64_t position, uint64_t address);
