/* Takes a recording's samples through unwinding and naming into a profile, for a perf.data and for
 * a live session alike.
 *
 * Runtimes report code late, so a live sample first waits for NAMING_DELAY_NS. If a file that names
 * it may still lag behind, as a perf map or a buffered jitdump does, it is then deferred until the
 * next flush. Whatever no waiting sample needs is evicted. */
#pragma once

#include "base/clock.h"
#include "profile/sampling/recording.h"
#include "profile/symbols/stack_builder.h"

/* libperfmap dates a late load back by a second at most. */
#define NAMING_DELAY_NS (2 * NS_PER_SECOND)

typedef struct pipeline Pipeline;

/* The recording and the table must outlive it. `depth_limit` is where the kernel cuts a stack. */
struct pipeline *pipeline_new(struct recording *recording, struct process_table *processes,
                              unsigned depth_limit);
void pipeline_free(struct pipeline *pipeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pipeline, pipeline_free)

/* In a live recording, call this often, with the time up to which the table has had the events. It
 * names samples for a few milliseconds, and returns whether more are due at once. */
bool pipeline_work(struct pipeline *pipeline, struct profile *profile, uint64_t now);

/* Completes the profile: adds all samples up to the time, and notes what could not be named. Later
 * samples are left for the next profile. `shown` says by its index whether an event's samples
 * count; NULL takes all. */
bool pipeline_flush(struct pipeline *pipeline, struct profile *profile, uint64_t until,
                    const bool *shown, GError **error);

/* For a sample that a spool had no room for. Notes the cause, if there is one. */
void count_lost_sample(struct profile *profile, const GError *cause);
