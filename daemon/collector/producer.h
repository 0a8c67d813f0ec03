/* One run of one program that publishes code. Its work is done in bounded steps. */
#pragma once

#include "daemon/collector/container_files.h"
#include "daemon/collector/event_stream.h"
#include "daemon/collector/jobs.h"

/* What all producers share. */
struct producer_context {
    sd_event *loop;
    struct jobs *jobs;
    struct quotas quotas;
    uint64_t keep_ns;
    uint64_t drained_ns;         /* the ring holds no earlier event */
    GQueue run_queue;            /* the producers that need a step */
    sd_event_source *work_timer; /* drains the ring, and runs their steps */
};

enum producer_state {
    PRODUCER_RUNNING,
    PRODUCER_ENDING,   /* it has exited or called exec; its last events and copies are under way */
    PRODUCER_FINISHED, /* only its code is left */
};

struct producer_key {
    pid_t pid;
    uint64_t serial; /* from 1, in the order in which producers became known */
};

struct producer {
    struct producer_key key;
    struct producer_identity identity;
    struct producer_context *context;
    enum producer_state state;
    bool queued; /* in the run queue */
    struct resources charged;
    sd_event_source *exit_watch;

    struct process_code *code;
    GPtrArray *streams; /* of struct event_stream: one for each source, the oldest first */
    bool dropped_stream;
    uint64_t lost; /* events */

    struct container_files *container; /* NULL once it is known to run on the host */
    bool inspected;                    /* at least once, so `container` is settled */
    bool seen_alive;
    bool has_job;
    bool wants_inspection;

    uint64_t known_ns;
    uint64_t ended_ns;
    uint64_t inspection_began_ns;
    uint64_t inspected_ns; /* when the last finished inspection began */
    uint64_t replaced_ns;  /* an inspection from before this missed a journal's successor */
    uint64_t current_ns;   /* the code has all that was published before this */
    uint64_t awaited_ns;   /* the ring has to be drained this far before the streams can settle */
    uint64_t owner_ns;     /* when the owner was last seen */
    uint64_t pruned_ns;    /* when old history was last freed */
};

struct producer *producer_new(struct producer_context *context,
                              const struct producer_identity *identity);
/* It must have finished. */
void producer_free(struct producer *producer);

void producer_apply_event(struct producer *producer, const struct code_event_record *event);
/* `count` is 0 where events of unknown processes were lost. */
void producer_count_loss(struct producer *producer, uint64_t count);
/* Has the helper check that it still runs the same program, and open its files. */
void producer_inspect(struct producer *producer);
/* Ends it for the next program with its pid, to which the perf map of that pid now belongs. */
void producer_supersede(struct producer *producer);

/* False if it needs another step. */
bool producer_step(struct producer *producer);

/* Whether its code has all that was published before the time, as far as that can be had. */
bool producer_is_current(const struct producer *producer, uint64_t as_of_ns);
/* The same, and no code is known to be missing. */
bool producer_is_complete(const struct producer *producer, uint64_t as_of_ns);
/* When it first published, as far as is known. */
uint64_t producer_first_time(const struct producer *producer);

bool may_see(uid_t viewer, const struct producer_identity *producer);
