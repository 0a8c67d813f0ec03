/* Samples threads, and all that they start, through perf_event_open. */
#pragma once

#include <glib.h>

#include "profile/model/profile.h"
#include "profile/sampling/sample_queue.h"

enum sampling_start {
    START_AT_EXEC,
    START_AT_ONCE,
};

typedef struct sampler Sampler;

/* Finds out what this machine allows, and makes the buffers. NULL if it allows no sampling. Samples
 * go to the queue, which must outlive it. */
struct sampler *sampler_new(unsigned frequency, enum sampling_start start,
                            struct sample_queue *samples, GError **error);
void sampler_free(struct sampler *sampler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sampler, sampler_free)

/* Returns 0, or the errno for explain_refusal. A thread that also inherits our sampling from its
 * parent is still sampled once. */
int sampler_add_thread(struct sampler *sampler, pid_t tid);

/* Fetches what the kernel has written since the last call. */
void sampler_collect(struct sampler *sampler);
/* The next of those records, or NULL. Of a sample it has only the time, thread and pc. */
const struct record *sampler_next(struct sampler *sampler);

/* Takes no more samples. Those taken can still be collected. */
void sampler_stop(struct sampler *sampler);

/* Sets the profile's event and period. Adds the samples lost since the last call, and notes what
 * limited the sampling. */
void sampler_describe(struct sampler *sampler, struct profile *profile);
