/* What code_reader.c shares with the reader of each format. */
#pragma once

#include "profile/published/code_reader.h"
#include "profile/published/file_window.h"
#include "profile/published/journal_reader.h"

struct journal_state {
    struct perfmap_journal_header header;
    enum journal_end end;
    GHashTable *images;     /* of struct journal_image, by number; NULL while there is none */
    uint64_t applied;       /* events up to this one came from an earlier file */
    uint64_t fork_earliest; /* both 0, unless the journal is read for a forked child */
    uint64_t fork_latest;
};

struct code_reader {
    enum code_format format;
    struct code_table *table;
    struct file_window window;
    struct read_progress progress;
    uint64_t file_size; /* when the present call began */
    int64_t clock_offset;
    uint64_t lines;
    bool finished;
    struct journal_state journal;
};

/* Each reads whole records from progress.offset until that passes `stop`. */
enum read_result read_journal(struct code_reader *reader, uint64_t stop, GError **error);
enum read_result read_jitdump(struct code_reader *reader, uint64_t stop, GError **error);
enum read_result read_perf_map(struct code_reader *reader, uint64_t stop, GError **error);

void reader_load(struct code_reader *reader, const struct code_load *load);
void reader_skip(struct code_reader *reader, uint64_t place);
