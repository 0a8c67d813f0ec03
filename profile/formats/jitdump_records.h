/* The jitdump format, and a walk over a file's records. */
#pragma once

#include "profile/formats/cursor.h"
#include "profile/formats/file_window.h"

#define JITDUMP_MAGIC 0x4A695444u
#define JITDUMP_FLAG_ARCH_CLOCK 1u
#define JITDUMP_NAME_MAX ((size_t)1024 * 1024)
#define JITDUMP_LINES_MAX ((size_t)4 << 20) /* bytes for one symbol */
#define JITDUMP_SAME_FILE "\xff"            /* in a line: the file of the line before it */

struct jitdump_header {
    uint32_t magic;
    uint32_t version;
    uint32_t size;
    uint32_t machine;
    uint32_t padding;
    uint32_t pid;
    uint64_t time;
    uint64_t flags;
};

enum jitdump_type {
    JITDUMP_LOAD,
    JITDUMP_MOVE,
    JITDUMP_DEBUG_INFO,
    JITDUMP_CLOSE,
    JITDUMP_UNWINDING_INFO,
};

struct jitdump_prefix {
    uint32_t type;
    uint32_t size; /* of the whole record */
    uint64_t time;
};

/* The name and the code follow. */
struct jitdump_load {
    uint32_t pid;
    uint32_t tid;
    uint64_t vma;
    uint64_t address;
    uint64_t size;
    uint64_t index;
};

struct jitdump_move {
    uint32_t pid;
    uint32_t tid;
    uint64_t vma;
    uint64_t old_address;
    uint64_t new_address;
    uint64_t size;
    uint64_t index;
};

/* The entries follow, each with a file name behind it. */
struct jitdump_debug_info {
    uint64_t address;
    uint64_t entry_count;
};

struct jitdump_debug_entry {
    uint64_t address;
    uint32_t line;
    uint32_t discriminator;
};

/* .eh_frame and .eh_frame_hdr follow. */
struct jitdump_unwinding_info {
    uint64_t size;
    uint64_t header_size;
    uint64_t mapped_size;
};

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
