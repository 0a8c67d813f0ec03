/* The generated code of one process, from its fork or exec to its next exec or its exit: all that
 * its journals, jitdumps, perf map and gdb's JIT list say, merged by time.
 *
 * This file keeps the sources. find.h opens their files, follow.h reads them, and lookup.h answers
 * by address. Every command, and the daemon, gets its names here. */
#pragma once

#include "base/process.h"
#include "profile/code/gdb_list.h"
#include "profile/code/recording_clock.h"
#include "profile/formats/journal_reader.h"
#include "profile/model/cause.h"

#define CODE_SOURCES_MAX 256
#define CODE_MEMORY_MAX ((size_t)2 << 30)

/* One journal, jitdump or perf map, through all the files that replace each other at its path. */
struct code_source {
    struct process_code *code;
    enum code_format format;
    char *path; /* as the process sees it */
    struct code_table *table;
    struct code_table *functions; /* only of a journal, and with reads_stacks */
    struct code_reader *reader;   /* has no file until one is opened */

    uint64_t mapped_at; /* the time of its mmap event, or 0 */
    bool inherited;     /* an ancestor's, which counts as it was at the fork */
    bool needs_reading; /* before the next lookup */
    /* Why it cannot be opened, or why it names nothing past its last stamp. */
    enum cause fault;
    char *damage;                /* the reader's error message, or NULL */
    uint64_t clock_error;        /* how far off its times may be; TIME_LATEST for any distance */
    GHashTable *untimed_lookups; /* a cache for lookup.c */

    struct gdb_list *list; /* only in that format, which has no file */
    struct gdb_list_state list_state;
};

typedef struct process_code {
    pid_t pid;
    bool identified; /* seen in /proc */
    struct process_identity identity;
    int root; /* its root folder; AT_FDCWD if that is ours, or unknown */
    bool owns_root;
    bool ended; /* so its files are complete */

    /* In a recording; otherwise NULL and 0. */
    const struct recording_clock *clock;
    uint64_t began;
    bool has_parent_code;   /* its parent is in the recording, so inherited files add nothing */
    bool shared_with_forks; /* its code and jitdump are: what any of them adds, all can run */
    uint64_t stamp_delay;   /* how late its jitdump may stamp code that already runs */

    /* Bounds on its life in microseconds since 1970, or 0: they date files named after its pid. */
    int64_t born_after;
    int64_t gone_by;
    bool pid_reused;
    int64_t searched_at; /* when /proc last showed the same program, on that clock */

    GPtrArray *sources;  /* of struct code_source, the oldest first */
    uint64_t full_since; /* when it mapped a file too many, which may rename any address; or 0 */
    size_t memory_limit;
    bool reads_frames; /* keeps the inlining and lines of journals */
    bool reads_stacks; /* keeps unwind rules, and interpreters with their functions */

    /* Called for each change in `followed_format`, the format that is written most promptly. It
     * must not change the code. */
    code_listener *listener;
    void *listener_context;
    enum code_format followed_format;
    bool muted;

    /* A cache for lookup.c: where the perf map goes on after the end of this jitdump. */
    const struct code_source *line_past_dump_of;
    uint64_t line_past_dump;
} ProcessCode;

/* Without sources. */
struct process_code *process_code_new(pid_t pid);
void process_code_free(struct process_code *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcessCode, process_code_free)

static inline struct code_source *process_code_source(const struct process_code *code,
                                                      guint index) {
    return code->sources->pdata[index];
}

/* The newest source of the format, or NULL. */
struct code_source *process_code_newest(const struct process_code *code, enum code_format format);

/* The source has no file yet. A caller that has the events from elsewhere may fill its table. */
struct code_source *process_code_add(struct process_code *code, enum code_format format,
                                     const char *path);
void process_code_remove(struct process_code *code, struct code_source *source);

/* Gives it empty tables and a new reader, without calling the listener. */
void code_source_reset(struct code_source *source);

/* Whether its stamps are times of base/clock.h, to within its clock_error. */
bool code_source_is_timed(const struct code_source *source);

/* Whether a timed source has been read. */
bool process_code_has_times(const struct process_code *code);

/* Lets the tables grow until they hold this much together. Call it again after one has grown. */
void process_code_set_limit(struct process_code *code, size_t bytes);
struct code_table_usage process_code_usage(const struct process_code *code);

/* Frees what was retired at or before the time. */
void process_code_forget(struct process_code *code, uint64_t time, enum forget_scope scope);

/* Where addresses are not randomized, only a journal may show that there was an exec. This retires
 * the code of the journals from before one. */
void process_code_end_earlier_programs(struct process_code *code);
