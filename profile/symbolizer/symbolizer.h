/* Names the code at an address of a process at a time.
 *
 * Tell it of every event in time order first, then ask in any order. Files are read at the first
 * question that needs them, so ask only once the recording has ended: runtimes buffer what they
 * publish. Not thread-safe. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "profile/stacks/frame.h"
#include "profile/symbolizer/build_id.h"

enum sample_clock {
    SAMPLE_CLOCK_MONOTONIC, /* that of base/clock.h */
    SAMPLE_CLOCK_OTHER,     /* orders events and samples, but not published code */
    SAMPLE_CLOCK_NONE,      /* samples carry no time */
};

struct symbolizer_options {
    /* Events arrive as they happen, so the symbolizer holds on to what an exit would take away. */
    bool live;
    enum sample_clock clock;
    /* For a saved recording: when it began and ended, in seconds since 1970, or 0 if unknown. They
     * tell its perf maps from those of earlier and later processes with the same pid. */
    int64_t began;
    int64_t ended;
    uint64_t last_sample; /* its time, on the events' clock */
    /* The same more finely: nanoseconds that, added to an event's time, give its time since 1970 or
     * a later one; or 0. It tells a file without a build id from one rebuilt a moment later. */
    int64_t realtime_lead;
    /* For a saved recording: its kernel. With the address that a symbol had then (the kernel's
     * mapping names one, such as _text), names are right after a reboot too. */
    struct build_id kernel_build_id;
    const char *kernel_symbol;
    uint64_t kernel_symbol_address;
    const char *symfs; /* a tree with copies of mapped files, tried first; or NULL */
};

/* An executable mapping, as PERF_RECORD_MMAP2 or /proc/PID/maps gives it. */
struct mapping_event {
    pid_t pid;
    uint64_t time; /* 0 for one that was there when the recording began */
    uint64_t start;
    uint64_t length;
    uint64_t offset;
    const char *path;
    uint64_t inode;           /* 0 if unknown */
    struct build_id build_id; /* size 0 if unknown */
    /* The id is of the file that had the path when the recording ended, as in perf's own list. */
    bool identified_late;
};

enum naming {
    NAMING_NAMED,
    NAMING_UNNAMED,
    NAMING_AMBIGUOUS,
};

/* Why a frame has no name, or more than one. */
enum doubt {
    DOUBT_NONE,
    DOUBT_NOT_MAPPED,
    DOUBT_NOTHING_PUBLISHED,
    DOUBT_NOT_IN_PUBLISHED,
    DOUBT_STALE_MAP,
    DOUBT_PUBLISHED_UNREADABLE,
    DOUBT_PUBLISHED_DAMAGED,
    DOUBT_PUBLISHING_STOPPED,
    DOUBT_HISTORY_DROPPED,
    DOUBT_FILE_MISSING,
    DOUBT_FILE_CHANGED,
    DOUBT_NO_SYMBOL,
    DOUBT_KERNEL_HIDDEN,
    DOUBT_KERNEL_CHANGED,
    DOUBT_MAP_CONFLICT,
    DOUBT_OTHER_CLOCK,
    DOUBT_CLOCK_OFFSET,
    DOUBT_DUMP_CUT_SHORT,
    DOUBT_FORKED_EARLIER,
    DOUBT_COUNT,
};

/* For a summary: what went wrong, as a phrase, and what would mend it, as an order. */
const char *doubt_cause(enum doubt doubt);
const char *doubt_remedy(enum doubt doubt);

/* Equal answers are one object, which lives as long as the symbolizer: cache by its address. */
struct location {
    enum naming naming;
    enum doubt doubt;
    const char *file; /* where the name came from or should have; NULL if nowhere */
    size_t frame_count;
    /* At least one, the innermost first. Names are as published, in any bytes; without one they
     * read "[unknown]", "[libc.so.6]" or "[ambiguous: a | b]". */
    struct frame frames[];
};

typedef struct symbolizer Symbolizer;

struct symbolizer *symbolizer_new(const struct symbolizer_options *options);
void symbolizer_free(struct symbolizer *symbolizer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbolizer, symbolizer_free)

/* Events of processes, not of threads. Pass the mappings of journals and jitdumps too. */
void symbolizer_mmap(struct symbolizer *symbolizer, const struct mapping_event *event);
void symbolizer_fork(struct symbolizer *symbolizer, pid_t parent, pid_t child, uint64_t time);
void symbolizer_exec(struct symbolizer *symbolizer, pid_t pid, uint64_t time);
void symbolizer_exit(struct symbolizer *symbolizer, pid_t pid, uint64_t time);

/* In a live recording, call this every few milliseconds: it gives back the disk space of published
 * files that were replaced or removed, and keeps their names. */
void symbolizer_release_removed_files(struct symbolizer *symbolizer);

/* Optional: begins to read the kernel's symbols, which is slow, on another thread. */
void symbolizer_prepare_kernel(struct symbolizer *symbolizer);

/* Neither returns NULL. For a return address, pass the byte before it. */
const struct location *symbolizer_locate(struct symbolizer *symbolizer, pid_t pid, uint64_t time,
                                         uint64_t address);
const struct location *symbolizer_locate_kernel(struct symbolizer *symbolizer, uint64_t address);

/* True if the function at the address has no frame of its own there (x86-64), so that a walk of
 * frame pointers misses its caller, whose address is then at the stack pointer plus *offset. */
bool symbolizer_frameless(struct symbolizer *symbolizer, pid_t pid, uint64_t time, uint64_t address,
                          uint64_t *offset);

/* Messages (char *) about damaged files met so far, each with the file and the place. */
const GPtrArray *symbolizer_warnings(const struct symbolizer *symbolizer);
