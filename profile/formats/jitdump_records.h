/* A walk over a jitdump's records. */
#pragma once

#include "perfmap/base/cursor.h"
#include "perfmap/files/jitdump_format.h"
#include "profile/formats/file_window.h"

#define JITDUMP_NAME_MAX ((size_t)1024 * 1024)
#define JITDUMP_LINES_MAX ((size_t)4 << 20) /* bytes for one symbol */
#define JITDUMP_SAME_FILE "\xff"            /* in a line: the file of the line before it */

struct jitdump_record {
    uint64_t offset;
    struct jitdump_prefix prefix;
    union {
        struct jitdump_load load;
        struct jitdump_move move;
        struct jitdump_debug_info debug;
        struct jitdump_unwinding_info unwinding;
    };
    uint64_t rest;    /* the offset of what follows the fixed part, and a load's name */
    const char *name; /* a load's; valid until the window next moves */
};

enum jitdump_step {
    JITDUMP_RECORD,
    JITDUMP_END,
    JITDUMP_CUT_SHORT,  /* the file ends inside this record */
    JITDUMP_BAD_SIZE,   /* no way leads past this record */
    JITDUMP_BAD_RECORD, /* too short for its type or its name; the walk can go on */
};

/* To start at the top, set `window` and leave the rest zero. */
struct jitdump_records {
    struct file_window *window;
    struct jitdump_header header;
    uint64_t offset;
    uint64_t file_size; /* as last seen */
};

/* Whether a file begins with the magic number, in either byte order. */
bool jitdump_has_magic(int fd);

/* Fails unless records can be found behind the header. Its version and flags are not judged. */
bool jitdump_read_header(struct jitdump_records *records, GError **error);
enum jitdump_step jitdump_next_record(struct jitdump_records *records,
                                      struct jitdump_record *record);

/* Steps over one entry of a line record. Returns its file name, or NULL if it is cut short. */
const char *jitdump_take_line(struct cursor *record, struct jitdump_debug_entry *entry);

/* False for a stamp that no CLOCK_MONOTONIC shows: zero, or decades since the boot. */
bool jitdump_time_is_monotonic(uint64_t time);

/* For a load. */
bool jitdump_is_shadow(const struct jitdump_record *record);
