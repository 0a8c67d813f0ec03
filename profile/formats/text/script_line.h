/* One line of `perf script` text. With -F, a sample may have any of these fields:
 *
 *     COMM PID/TID [CPU] MISC DATE TIME: PERIOD EVENT: DATA...
 *         ADDRESS SYMBOL+OFFSET (MODULE)
 *       SOURCE:LINE
 *      REGISTERS BRANCHES INSTRUCTION PHYSICAL_ADDRESS PAGE_SIZES
 *     |SOURCE CODE
 *
 * Without a call chain, the one frame and the fields behind it are on the header's line. */
#pragma once

#include "profile/formats/text/lines.h"

#define LOST_RECORD "PERF_RECORD_LOST lost "

/* A piece of a line. */
struct field {
    const char *start;
    const char *end;
};

/* For g_free; "" if the line lacks it. */
char *field_copy(struct field field);

enum script_line_kind {
    SCRIPT_HEADER,
    SCRIPT_FRAME,
    SCRIPT_DETAIL, /* a source line, registers and the like */
    SCRIPT_RECORD, /* PERF_RECORD_MMAP and the like */
    SCRIPT_UNKNOWN,
};

/* What the line lacks is 0. */
struct script_line {
    enum script_line_kind kind;
    struct field thread;
    struct field event;
    bool has_tid;
    pid_t pid;
    pid_t tid; /* or the pid, where -F asks for that alone */
    bool has_time;
    uint64_t time_ns;
    uint64_t period;
    const char *frame;  /* from its address to the end of the line */
    const char *record; /* from "PERF_RECORD_" to the end of the line */
};

/* Cuts the fields behind a frame off the text. Almost any line parses as a header without a time,
 * so `expect_time` rules those out. */
struct script_line script_line_parse(char *text, bool expect_time);
