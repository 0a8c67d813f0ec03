/* Where names go. A sink is one file, which keeps its own state, and a line in sinks.c. */
#pragma once

#include "perfmap/cache/cache.h"
#include "perfmap/files/log_file.h"
#include "perfmap/interpreters.h"

struct sinks {
    struct context *context;
    struct registry *registry;
    const struct interpreters *interpreters;
    struct cache *cache;
    uint32_t running;
    uint32_t stopped;    /* by a fault */
    struct buffer bytes; /* for the sink that is writing */
    uint64_t unwind_left_out;
};

struct change {
    const struct event *events;
    size_t count;
    uint64_t now_ns;
};

typedef int sink_write_fn(struct sinks *sinks, const struct change *change);

/* A function that fails has the sink stopped and the error reported. */
struct sink {
    enum perfmap_sink bit;
    const char *name;
    /* Begins with the live symbols. It says in `path` which file it tried, if any. */
    int (*start)(struct sinks *sinks, char path[PERFMAP_PATH_SIZE]);
    sink_write_fn *write;
    /* The rest may be NULL. In a forked child, `stop` must leave the parent's files alone. */
    void (*stop)(struct sinks *sinks, bool failed);
    int (*drop_history)(struct sinks *sinks);
    struct log_file *log;
    /* Runs before the log is closed, whether the sink runs or has stopped. */
    void (*before_close)(struct sinks *sinks);
    /* Receives the changes after a fault has stopped the sink. */
    void (*write_stopped)(struct sinks *sinks, const struct change *change);
};

extern const struct sink pm_journal_sink, pm_perf_map_sink, pm_jitdump_sink, pm_ring_sink,
    pm_gdb_sink;

int pm_journal_add(const struct buffer *records, uint64_t now_ns);

/* Calls `write` with a load for each live symbol, in address order. */
int pm_sink_replay(struct sinks *sinks, sink_write_fn *write);

uint32_t pm_sink_named(const char *name, size_t length);
bool pm_sinks_are_valid(uint32_t bits);
int pm_sinks_start(struct sinks *sinks, uint32_t bits);
void pm_sinks_write(struct sinks *sinks, const struct change *change);
/* For records that are no events, and of which no other sink hears. */
void pm_sinks_add_to_journal(struct sinks *sinks, const struct buffer *records, uint64_t now_ns);
void pm_sinks_check(struct sinks *sinks);
/* Returns the bytes of the logs that it could not replace. */
uint64_t pm_sinks_drop_history(struct sinks *sinks);
void pm_sinks_stop(struct sinks *sinks);
/* All logs but those that another writer shares. */
void pm_sinks_remove_files(void);
/* Lets go of the parent's perf map and jitdump, which a forked child would otherwise keep on the
 * disk after the parent has replaced them. */
void pm_sinks_in_child(void);
uint64_t pm_sinks_disk_bytes(void);
