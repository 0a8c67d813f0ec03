/* Reads a journal, a jitdump or a perf map into a code table, and follows it as it grows. The file
 * is untrusted: it may hold anything, and change between any two reads. */
#pragma once

#include "base/clock.h"
#include "profile/published/code_table.h"

/* The most telling first. */
enum code_format {
    CODE_FORMAT_JOURNAL,
    CODE_FORMAT_JITDUMP,
    CODE_FORMAT_PERF_MAP,
};
#define CODE_FORMATS (CODE_FORMAT_PERF_MAP + 1)

const char *code_format_name(enum code_format format);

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
    bool
        offset_unknown; /* neither the file nor the caller gave one, so the stamps are as written */
    struct code_range {
        uint64_t address;
        uint64_t size;
    } last_load;
};

enum read_result {
    READ_CAUGHT_UP,
    READ_MORE,   /* the budget ran out */
    READ_FAILED, /* the table keeps what came before the place that the error names */
};

typedef struct code_reader CodeReader;

/* Takes the descriptor over. The table must outlive the reader. */
struct code_reader *code_reader_new(enum code_format format, int fd, struct code_table *table);
void code_reader_free(struct code_reader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeReader, code_reader_free)

/* Before the first read: the monotonic offset of the producer's time namespace, if /proc or the
 * kernel has told. Times in the table and in the progress are then on the clock of base/clock.h. */
void code_reader_set_clock(struct code_reader *reader, int64_t offset);

/* Reads on, for about `budget` bytes. It holds no buffer between calls. */
enum read_result code_reader_read(struct code_reader *reader, uint64_t budget, GError **error);

/* Reads all of a file that nobody will add to, so a map's last line needs no newline. */
bool code_reader_finish(struct code_reader *reader, GError **error);

const struct read_progress *code_reader_progress(const struct code_reader *reader);

/* Whether its file has been removed, or another has been renamed over it. */
bool code_reader_is_unlinked(const struct code_reader *reader);
