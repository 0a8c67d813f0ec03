/* One run of one program that publishes code. Its work is done in bounded turns. */
#pragma once

#include "daemon/collector/feed_set.h"
#include "daemon/collector/host_copy.h"
#include "daemon/collector/jobs.h"

struct producer;

/* What all producers share. */
struct producer_setting {
    sd_event *loop;
    struct jobs *jobs;
    struct accounts accounts;
    uint64_t keep_ns;
    uint64_t heard_through_ns; /* the ring holds no earlier event */
    void (*queue_turn)(struct producer *producer, void *context);
    void *context;
};

enum producer_state {
    PRODUCER_RUNNING,
    PRODUCER_ENDING,   /* it has exited or called exec; its last events and copies are under way */
    PRODUCER_FINISHED, /* only its tables are left */
};

enum producer_place {
    PLACE_UNKNOWN,
    PLACE_HOST,
    PLACE_CONTAINER,
};

struct producer {
    struct producer_identity identity;
    struct producer_setting *setting;
    enum producer_state state;
    struct feed_set code;
    uint64_t lost;
    uint64_t known_ns; /* since when */
    uint64_t ended_ns;

    struct producer *older; /* with the same pid; the roster's */
    bool queued;            /* for a turn; the collector's */

    struct holdings held;
    sd_event_source *exit_watch;
    enum producer_place place;
    struct host_copy *host_copy; /* NULL on the host */
    bool seen_alive;

    bool has_job;
    bool wants_inspection;
    uint64_t inspection_began_ns;
    uint64_t inspected_ns; /* when the last finished one began */
    uint64_t replaced_ns;  /* an inspection from before this missed a journal's successor */
    uint64_t checked_ns;   /* the tables have all that happened before */
    uint64_t awaited_ns;   /* the ring has to be read this far before anything is concluded */
    uint64_t owner_ns;     /* when the owner was last seen */
    uint64_t tidied_ns;
};

struct producer *producer_new(struct producer_setting *setting,
                              const struct producer_identity *identity);
/* It must have no job, unless the jobs have been freed. */
void producer_free(struct producer *producer);

void producer_hear(struct producer *producer, const struct code_event_record *event);
/* `count` is 0 where events of unknown processes were lost. */
void producer_count_loss(struct producer *producer, uint64_t count);
/* Has the helper look whether it still runs the same program, and for its files. */
void producer_inspect(struct producer *producer);
void producer_end(struct producer *producer);
/* Ends it for the next program with its pid, to which the perf map of that pid now belongs. */
void producer_give_way(struct producer *producer);

/* False if it needs another turn. */
bool producer_take_turn(struct producer *producer);

bool producer_is_current(const struct producer *producer, uint64_t as_of_ns);
bool producer_is_complete(const struct producer *producer);
bool may_see(uid_t viewer, const struct producer_identity *producer);
