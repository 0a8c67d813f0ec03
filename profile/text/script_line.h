/* What one line of `perf script` text says. Its fields vary with perf's version and -F:
 *
 *     THREAD PID[/TID] [CPU] FLAGS TIME: PERIOD EVENT: [ADDRESS SYMBOL+OFFSET (FILE)]
 *         ADDRESS SYMBOL+OFFSET (FILE)
 *       SOURCE:LINE
 */
#pragma once

#include "profile/text/perf_script.h"

/* A piece of a line, without an end mark. */
struct span {
    const char *start;
    size_t length;
};

struct frame_line {
    uint64_t address;
    struct span symbol; /* empty where there is none */
    struct span file;   /* likewise; "[unknown]" and "inlined" are left as they are */
};

struct header_line {
    struct span thread;
    struct span event;
    pid_t pid;
    pid_t tid;
    uint64_t time_ns;
    uint64_t period;
    bool has_frame; /* without call chains, the one frame is on this line */
    struct frame_line frame;
};

enum script_line_kind {
    SCRIPT_HEADER,       /* has a time, an event or a frame */
    SCRIPT_MAYBE_HEADER, /* such as "java 1234": one only if frames follow */
    SCRIPT_FRAME,
    SCRIPT_SOURCE,
    SCRIPT_RECORD, /* PERF_RECORD_MMAP and the like */
    SCRIPT_OTHER,
};

struct script_line {
    enum script_line_kind kind;
    struct header_line header;
    struct frame_line frame;
};

struct script_line script_line_parse(const char *text);

/* "ADDRESS SYMBOL+OFFSET (FILE)", which bpftrace can print too. */
bool frame_line_parse(const char *text, struct frame_line *frame);

/* Without "+0x1f", or bpftrace's "+31" where `decimal`. */
struct span without_offset(struct span symbol, bool decimal);

bool span_is(struct span span, const char *text);
