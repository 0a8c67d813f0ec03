/* One journal, jitdump or perf map of a recorded process. Read on first use. */
#pragma once

#include "profile/published/journal_reader.h"
#include "profile/symbolizer/recorded_process.h"

#define SOURCES_MAX 256 /* journals and jitdumps of one process */

struct code_source {
    enum code_format format;
    struct mapped_file file; /* a perf map is not mapped, and fills only path, root and held */
    bool inherited;          /* a parent's, from a fork before the recording */
    uint64_t mapped_at;      /* 0 if no event says when, or by whom */
    bool unfinished;         /* replaced, stopped or damaged: it says nothing past its last stamp */
    bool loaded;
    enum doubt doubt;         /* why there is no table, or why it is unfinished */
    struct code_table *table; /* NULL if the file cannot be used */
    struct read_progress progress;
    uint64_t clock_error; /* how far off its times may be; TIME_LATEST for any distance */
    struct perfmap_journal_header header;
    bool line_past_dump_known;
    uint64_t line_past_dump; /* where a perf map goes on after the jitdump's end */
};

void code_source_free(struct code_source *source);

/* Notes a mapping of a journal or a jitdump. */
void code_source_add(struct recorded_process *process, struct session *session,
                     const struct mapping_event *event, enum file_role role);

/* Notes those that /proc shows. On a noexec mount they are mapped without an event. */
void code_source_search(struct recorded_process *process, struct session *session);

/* In a live recording: takes hold of the process's perf map, if it has one by now. */
void code_source_hold_perf_map(struct recorded_process *process, struct session *session);

void code_source_load(struct code_source *source, const struct recorded_process *process,
                      struct session *session);

/* Loaded, and never NULL. */
struct code_source *code_source_perf_map(struct recorded_process *process, struct session *session);
