/* The journal's file. It is ours alone, so records are stored through a mapping, into room that
 * was written as zeros first. Where that cannot be relied on, they are written. */
#pragma once

#include <stubscope/journal.h>

#include "perfmap/files/log_file.h"

struct journal_file {
    struct log_file log; /* its size includes the room */
    struct perfmap_journal_header *header;
    uint8_t
        *window; /* maps the file from window_start to window_end; NULL if records are written */
    uint64_t window_start, window_end;
    uint64_t used;
    uint64_t writable_end; /* stores up to here are known to be safe */
    uint64_t appended_ns;
};

/* For a new draft in `log`. */
int pm_journal_file_begin(struct journal_file *file, const struct perfmap_journal_header *header);
/* Tells a profiler of the file, once it has its name. */
int pm_journal_file_announce(struct journal_file *file);
int pm_journal_file_append(struct journal_file *file, const struct buffer *records,
                           uint64_t now_ns);
/* Nothing may be appended after either of these two. */
void pm_journal_file_end(struct journal_file *file, enum perfmap_journal_end_reason reason);
void pm_journal_file_mark_stopped(struct journal_file *file);
/* Leaves `log` open. */
void pm_journal_file_unmap(struct journal_file *file);
