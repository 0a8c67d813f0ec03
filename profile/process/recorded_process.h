/* One process of a recording, from its fork or exec to its next exec or its exit. */
#pragma once

#include "profile/code/lookup.h"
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
    uint64_t needed_from;              /* nobody will ask what it had before this time */
    struct timeline mappings;
    struct process_code *code; /* with its pid, its identity and its root */

    bool searched; /* for journals and jitdumps that no event told of */
    bool generates_code;
    bool is_jvm;
    bool shows_functions; /* some frame of an interpreter has said which it runs */
    enum frame_pointers frame_pointers;
};

struct recorded_process *recorded_process_new(const struct recording_clock *clock, pid_t pid,
                                              uint64_t began);
void recorded_process_free(struct recorded_process *process);

/* A new mapping cuts away what it covers of older ones. It begins at its span's `since`. */
void recorded_process_map(struct recorded_process *process, const struct mapping *mapping);

/* Frees the code and the mappings of files that had ended by `needed_from`. */
void recorded_process_forget(struct recorded_process *process);

/* Whether some of the range is now mapped from a file, other than an image. */
bool recorded_process_maps_file(const struct recorded_process *process, uint64_t address,
                                uint64_t size);

/* The mapping at the time, inherited or its own, or NULL. The process may be NULL. */
const struct mapping *recorded_process_mapping(const struct recorded_process *process,
                                               uint64_t address, uint64_t time);

/* The times at which the process is sure to have that mapping, which may be NULL; or zero. */
struct time_range recorded_process_mapping_holds(const struct recorded_process *process,
                                                 const struct mapping *mapping);

/* A child runs what its parent had at the fork, until it publishes something else there. This
 * turns a query of the process's code into one of its parent's, and returns the parent or NULL. */
struct recorded_process *recorded_process_ask_parent(const struct recorded_process *process,
                                                     struct code_query *query);

/* As process_code_find, with what the process has inherited. */
struct code_match recorded_process_find(const struct recorded_process *process,
                                        struct code_query query);

/* A mapping of something else that the address has had at any time, or NULL. */
const struct mapping *recorded_process_other_mapping(const struct recorded_process *process,
                                                     uint64_t address,
                                                     const struct mapping *mapping);
