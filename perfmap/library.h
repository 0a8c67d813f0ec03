/* What the handles of a process share, and the lock around it. */
#pragma once

#include "perfmap/cache/adoption.h"
#include "perfmap/cache/cache.h"
#include "perfmap/debug/unwinders.h"
#include "perfmap/files/family.h"
#include "perfmap/files/folder.h"
#include "perfmap/registry.h"

struct perfmap {
    struct library *library;
    struct perfmap *next;
    perfmap_diagnostic_fn *diagnostic;
    void *diagnostic_context;
};

struct identity {
    uint64_t id;
    uint64_t parent_id;
    uint64_t opened_ns;
    uint64_t opened_realtime_ns;
    pid_t pid;
};

struct disk_limit {
    uint64_t bytes;
    struct family family;
    uint64_t used_at_clean_up;
    uint64_t own_bytes_after_drop;
    uint64_t fixed_log_bytes; /* in the logs that the latest drop could not replace */
    uint64_t history_mark_at_drop;
    uint64_t live_weight_at_drop;
    uint64_t drops;
    bool reported;
};

struct library {
    struct pool pool;
    struct registry registry;
    struct cache cache;
    struct adoption adoption;
    struct unwinders unwinders;
    struct folder folder;
    struct identity identity;
    struct disk_limit disk_limit;
    struct perfmap *handles;
    struct buffer subscriptions;
    struct buffer batch; /* the symbols of the call in progress */
    struct buffer bytes; /* for the sink that is writing */
    uint32_t sinks;
    uint32_t stopped_sinks;
    bool forked; /* and the files are still the parent's */
    int last_error;
    uint64_t errors;
    uint64_t unwind_left_out;
};

/* One call into the library. Unless `error` is set, it holds the lock until its scope ends. */
struct call {
    struct library *library;
    int error;
    int cancel_state;
};
#define SCOPED_CALL __attribute__((cleanup(pm_leave))) struct call

/* For opening and closing, which have no use for a forked child's files. */
struct call pm_lock(void);
struct call pm_enter(const struct perfmap *map);
void pm_leave(struct call *call);
void pm_catch_up(struct library *library);
int pm_watch_forks(void);

/* Counts a fault, and tells each handle "SUBJECT: CAUSE; CONSEQUENCE". */
void pm_report(struct library *library, uint32_t sink, int error, const char *subject,
               const char *consequence);

/* For a cause that the error's usual text would misstate. NULL takes that text. */
void pm_report_cause(struct library *library, uint32_t sink, int error, const char *subject,
                     const char *cause, const char *consequence);

void pm_listeners_notify(struct library *library, const struct event *events, size_t count);
void pm_listeners_forget(struct library *library, const struct perfmap *map);

uint64_t pm_disk_bytes(const struct library *library);
/* Tells the family of this process's files, and returns the bytes of all of theirs. */
uint64_t pm_disk_family_bytes(struct library *library);
void pm_disk_keep_limit(struct library *library);
void pm_disk_start_child(struct library *library);
