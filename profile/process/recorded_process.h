/* One process of a recording, from its fork or exec to its next exec or its exit. */
#pragma once

#include "profile/code/process_code.h"
#include "profile/model/timeline.h"
#include "profile/process/binary.h"
#include "profile/runtimes/frame_pointers.h"

struct mapping {
    struct span span;
    uint64_t offset;
    struct binary *binary; /* NULL for anonymous memory */
};

static inline uint64_t mapping_file_offset(const struct mapping *mapping, uint64_t address) {
    return address - mapping->span.address + mapping->offset;
}

struct recorded_process {
    uint64_t began;
    uint64_t ended;                    /* 0 while it runs */
    struct recorded_process *parent;   /* whose memory it got at `began`, or NULL */
    struct recorded_process *previous; /* under the same pid, or NULL */
    struct recorded_process *became;   /* by exec, or NULL */
    struct timeline mappings;
    struct process_code *code; /* with its pid, its identity and its root */

    bool searched; /* for journals and jitdumps that no event told of */
    bool generates_code;
    bool is_jvm;
    bool shows_functions; /* some frame of an interpreter has said which it runs */
    enum frame_pointers frame_pointers;
};

/* The time at which its parent had the code that it has inherited by `time`. */
static inline uint64_t time_in_parent(const struct recorded_process *process, uint64_t time) {
    return process->code->shared_with_forks ? time : process->began;
}

struct recorded_process *recorded_process_new(const struct recording_clock *clock, pid_t pid,
                                              uint64_t began);
void recorded_process_free(struct recorded_process *process);

/* A new mapping cuts away what it covers of older ones. It begins at its span's `since`. */
void recorded_process_map(struct recorded_process *process, const struct mapping *mapping);

/* Whether some of the range is now mapped from a file, other than an image. */
bool recorded_process_maps_file(const struct recorded_process *process, uint64_t address,
                                uint64_t size);

/* The mapping at the time, inherited or its own, or NULL. The process may be NULL. */
const struct mapping *recorded_process_mapping(const struct recorded_process *process,
                                               uint64_t address, uint64_t time);

/* A mapping of something else that the address has had at any time, or NULL. */
const struct mapping *recorded_process_other_mapping(const struct recorded_process *process,
                                                     uint64_t address,
                                                     const struct mapping *mapping);
