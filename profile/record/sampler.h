/* Samples threads, and all that they start, through perf_event_open. */
#pragma once

#include <glib.h>
#include <poll.h>

#include "profile/samples/record.h"
#include "profile/stacks/profile.h"

enum sampling_start {
    START_AT_EXEC,
    START_AT_ONCE,
};

typedef struct sampler Sampler;

/* Finds out what this machine allows, and makes the rings. NULL if it allows no sampling. */
struct sampler *sampler_new(unsigned frequency, enum sampling_start start, GError **error);
void sampler_free(struct sampler *sampler);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sampler, sampler_free)

/* Returns 0, or the errno for explain_refusal. A thread that also inherits our sampling from its
 * parent is still sampled once. */
int sampler_add_thread(struct sampler *sampler, pid_t tid);

/* Appends the struct pollfd that are ready when a ring is filling up. */
void sampler_list_wakeups(const struct sampler *sampler, GArray *descriptors);

/* Goes through the rings once, and gives NULL at the end of that round. A record lasts until the
 * next call. Times are CLOCK_MONOTONIC. */
const struct record *sampler_next(struct sampler *sampler);

/* Takes no more samples. Those in the rings can still be read. */
void sampler_stop(struct sampler *sampler);

/* Sets the profile's event, period and lost samples, and notes what limited the sampling. */
void sampler_describe(const struct sampler *sampler, struct profile *profile);
