/* The rules for a jitdump's line and unwind records, which apply to the next load record. */
#pragma once

#include "profile/check/checker.h"
#include "profile/formats/jitdump_records.h"

/* A line record that waits for its load. All zero if there is none. */
struct pending_lines {
    uint64_t offset;
    uint64_t address;
    uint64_t count;
    uint64_t lowest;
    uint64_t highest;
};

void check_line_record(struct checker *checker, const struct jitdump_record *record,
                       struct pending_lines *pending);
void check_lines_against_load(struct checker *checker, const struct pending_lines *pending,
                              const struct jitdump_load *load);

/* False if the record's sizes contradict each other. */
bool check_unwind_record(struct checker *checker, const struct jitdump_record *record,
                         bool has_shadow);
void check_unwind_against_load(struct checker *checker, const struct jitdump_record *record,
                               const struct jitdump_load *load);

/* The offset from the start of the code at which perf puts .eh_frame. */
uint64_t unwind_tables_offset(uint64_t code_size);
