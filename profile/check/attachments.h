/* The line and unwind records of a jitdump, which belong to whatever load comes next. */
#pragma once

#include "profile/check/checker.h"
#include "profile/published/jitdump_records.h"

/* Zero while none is waiting. */
struct pending_lines {
    uint64_t offset;
    uint64_t address;
    uint64_t count;
    uint64_t lowest;
    uint64_t highest;
};

void check_line_record(struct checker *checker, const struct jitdump_record *record,
                       struct pending_lines *pending);
void check_lines_fit(struct checker *checker, const struct pending_lines *pending,
                     const struct jitdump_load *load);

/* False if the record's sizes contradict each other. */
bool check_unwind_record(struct checker *checker, const struct jitdump_record *record);
void check_unwind_fits(struct checker *checker, const struct jitdump_record *record,
                       const struct jitdump_load *load);

/* How far behind the code's start perf puts .eh_frame. */
uint64_t unwind_tables_offset(uint64_t code_size);
