/* One process of a recording, from its fork or exec to its next exec or its exit. */
#pragma once

#include "profile/published/process.h"
#include "profile/published/timeline.h"
#include "profile/symbolizer/binary.h"

struct mapping {
    struct span span;
    uint64_t offset;
    struct binary *binary; /* NULL for anonymous memory */
};

struct recorded_process {
    pid_t pid;
    uint64_t began;
    struct recorded_process *parent;   /* whose memory it got at `began`, or NULL */
    struct recorded_process *previous; /* under the same pid, or NULL */
    struct recorded_process *became;   /* by exec, or NULL */
    struct timeline mappings;

    int root;        /* AT_FDCWD for ours, also where we cannot tell */
    bool identified; /* seen in /proc */
    struct process_identity identity;
    bool searched; /* for journals and jitdumps that no event told of */

    /* Bounds on its life in microseconds since 1970, or 0: they date files named after its pid. */
    int64_t born_after;
    int64_t gone_by;
    bool pid_reused;

    bool generates_code;
    bool is_jvm;
    bool reports_late; /* perf's JVMTI agent stamps code when it hears of it */

    GPtrArray *sources; /* of struct code_source: journals and jitdumps, the oldest first */
    struct code_source *perf_map;
};

struct recorded_process *recorded_process_new(pid_t pid, uint64_t began);
/* Frees the earlier ones of its pid too. */
void recorded_process_free(struct recorded_process *process);

/* Looks the process up in /proc, if the one there is the one that was recorded. */
void recorded_process_observe(struct recorded_process *process, struct session *session);

/* A new mapping cuts away what it covers of older ones. */
void recorded_process_map(struct recorded_process *process, const struct mapping_event *event,
                          struct binary *binary);

/* The mapping at the time, inherited or its own, or NULL. */
const struct mapping *recorded_process_mapping(const struct recorded_process *process,
                                               uint64_t address, uint64_t time);

/* A mapping of something else that the address has had at any time, or NULL. */
const struct mapping *recorded_process_rival(const struct recorded_process *process,
                                             uint64_t address, const struct mapping *mapping);
