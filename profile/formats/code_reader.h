/* Reads a journal, a jitdump or a perf map into a code table, and follows it as it grows. The file
 * is untrusted: it may hold anything, and change between any two reads. */
#pragma once

#include <stubscope/journal.h>

#include "base/clock.h"
#include "profile/formats/file_window.h"
#include "profile/model/code_table.h"

/* The most telling first. */
enum code_format {
    CODE_FORMAT_JOURNAL,
    CODE_FORMAT_JITDUMP,
    CODE_FORMAT_PERF_MAP,
    CODE_FORMAT_GDB_LIST, /* no file: profile/code/gdb_list.h fills the table */
};
#define CODE_FORMATS (CODE_FORMAT_GDB_LIST + 1)

const char *code_format_name(enum code_format format);

/* Whether journal_detail.h reads the details of its symbols. */
static inline bool code_format_has_journal_detail(enum code_format format) {
    return format == CODE_FORMAT_JOURNAL || format == CODE_FORMAT_GDB_LIST;
}

struct read_progress {
    uint64_t offset;      /* of the first byte not yet understood */
    uint64_t sequence;    /* of the last journal record read, as ring events carry it */
    uint64_t time;        /* the latest stamp read */
    uint64_t first_time;  /* of a jitdump's first load, or of a journal's snapshot */
    uint64_t header_time; /* unconverted; 0 if it does not say when the file was first mapped */
    uint64_t skipped;     /* damaged records or lines */
    uint64_t first_skip;  /* the offset, or a map's line, of the first */
    uint64_t first_void;  /* the first line of a map that its writer has withdrawn, or 0 */
    bool cut_short;       /* the file now ends inside a record */
    bool no_newline;      /* a finished map's last line has none, so its name may be cut short */
    bool untimed;         /* its stamps are not CLOCK_MONOTONIC, or it has none */
    bool offset_unknown;  /* nobody gave the clock's offset, so the stamps are as written */
    uint64_t last_load;   /* its address */
};

enum read_result {
    READ_CAUGHT_UP,
    READ_MORE,   /* the budget ran out */
    READ_FAILED, /* the table keeps what came before the place that the error names */
};

enum journal_end {
    JOURNAL_OPEN,
    JOURNAL_CLOSED,
    JOURNAL_REPLACED, /* open its path again, and call code_reader_open */
};

struct journal_state {
    struct perfmap_journal_header header; /* zero before the first read; its times are converted */
    enum journal_end end;
    GHashTable *images;           /* of struct journal_image, by number; NULL while there is none */
    uint64_t applied;             /* events up to this one came from an earlier file */
    struct timeline interpreters; /* of struct interpreter_range, all live */
    uint64_t history_since;       /* code that was retired before this time may be missing */
    uint64_t published_at;        /* of the next backdated load */
};

struct jitdump_state {
    uint64_t line_table;                 /* the offset of one that awaits its load, or 0 */
    uint64_t lines_for;                  /* the address of that load */
    uint32_t line_offset;                /* what the writer adds to the addresses in line tables */
    bool is_foreign;                     /* its code is for another processor */
    struct jitdump_unwinding *unwinding; /* that awaits its loads, or NULL */
};

/* The last bytes that were understood. If they change, the file has been rewritten in place. */
struct file_tail {
    uint8_t bytes[128];
};

typedef struct code_reader {
    enum code_format format;
    struct code_table *table;
    struct read_progress progress;
    uint32_t files; /* how many it has been given; one that is rewritten counts again */

    /* Set these before the first read. With the monotonic offset of the producer's time namespace,
     * times in the table and in the progress are on the clock of base/clock.h. */
    int64_t clock_offset;
    bool reads_frames;            /* keeps a journal's inlining and lines */
    bool reads_stacks;            /* keeps unwind rules */
    struct code_table *functions; /* for those of a journal's interpreters; NULL to read none */
    struct time_range fork; /* reads an ancestor's file for a process that forked then; or zero */
    bool finished;          /* nobody will add to the file, so a map's last line needs no newline */

    struct file_window window; /* its descriptor is -1 while there is no file */
    uint64_t file_size;        /* when the present call began */
    struct file_tail tail;
    uint64_t lines;
    bool is_pypy_log;
    struct journal_state journal;
    struct jitdump_state jitdump;
} CodeReader;

/* Takes the descriptor over, which may be -1. The table must outlive the reader. */
struct code_reader *code_reader_new(enum code_format format, int fd, struct code_table *table);
void code_reader_free(struct code_reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeReader, code_reader_free)

/* Takes over the descriptor of its first file, or of the one that has replaced the last. Unless a
 * journal follows on without a gap, all code is then retired, for the new file to load again. False
 * if it is the same file, which a caller would otherwise read for ever. */
bool code_reader_open(struct code_reader *reader, int fd);
/* For a file whose rest is lost: retires all code just after the last stamp or line that was read,
 * since other code may have taken any address from then on. */
void code_reader_end_names(struct code_reader *reader);
/* What it has read stays. */
void code_reader_close(struct code_reader *reader);

/* Reads on, for about `budget` bytes. It holds no buffer between calls. A jitdump or a perf map
 * that was truncated and written anew counts as replaced. */
enum read_result code_reader_read(struct code_reader *reader, uint64_t budget, GError **error);

/* Reads all of a finished file. */
bool code_reader_finish(struct code_reader *reader, GError **error);

/* Whether its file has been removed, or another has been renamed over it. */
bool code_reader_is_unlinked(const struct code_reader *reader);

/* For the reader of each format, which reads whole records until progress.offset passes `stop`. */
typedef enum read_result format_reader(struct code_reader *reader, uint64_t stop, GError **error);
format_reader read_journal, read_jitdump, read_perf_map;

void reader_load(struct code_reader *reader, const struct code_load *load);
void reader_skip(struct code_reader *reader, uint64_t place);

static inline bool reader_is_past_fork(const struct code_reader *reader, uint64_t time) {
    return reader->fork.to && time > reader->fork.to;
}
