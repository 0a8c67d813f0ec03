/* Samples threads with all that they start, or processors, through perf_event_open. */
#pragma once

#include <glib.h>

#include "profile/model/profile.h"
#include "profile/sampling/sample_queue.h"

enum sampling_start {
    START_AT_EXEC,
    START_AT_ONCE,
    START_ON_PROCESSORS,
};

struct sampling_options {
    unsigned frequency;
    enum sampling_start start;
    bool wall; /* waits are sampled too */
};

typedef struct sampler Sampler;

/* Finds out what this machine allows, and makes the buffers. NULL if it allows no sampling. Samples
 * go to the queue, which must outlive it. */
struct sampler *sampler_new(struct sampling_options options, struct sample_queue *samples,
                            GError **error);
void sampler_free(struct sampler *sampler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sampler, sampler_free)

/* Returns 0, or the errno for explain_refusal. A thread that also inherits our sampling from its
 * parent is still sampled once. */
int sampler_add_thread(struct sampler *sampler, pid_t pid, pid_t tid);

/* Likewise, for whatever runs in a cgroup, given by a descriptor of its folder; or with -1, for all
 * that runs. */
int sampler_add_processors(struct sampler *sampler, int cgroup);
/* Undoes both. */
void sampler_close_events(struct sampler *sampler);

/* Fetches what the kernel has written since the last call. */
void sampler_collect(struct sampler *sampler);
/* The next of those records, or NULL. Of a sample it has only the time, thread, cgroup, state and
 * pc. */
const struct record *sampler_next(struct sampler *sampler);

/* Makes samples of the waits that go on, up to the time. */
void sampler_flush(struct sampler *sampler, uint64_t time);

/* Takes no more samples. Those taken can still be collected. */
void sampler_stop(struct sampler *sampler);

/* Sets the profile's event and unit, before it gets a sample. */
void sampler_begin(const struct sampler *sampler, struct profile *profile);

/* Adds the samples lost since the last call, and notes what
 * limited the sampling. */
void sampler_describe(struct sampler *sampler, struct profile *profile);
