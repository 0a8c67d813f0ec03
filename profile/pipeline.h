/* Takes a live recording's samples through unwinding and naming into a profile.
 *
 * Runtimes report code late, so a sample first waits in memory for NAMING_DELAY_NS, with its stack.
 * If the stacks outgrow their budget, the oldest are unwound early, and their frames wait in a
 * spool. If a file that names a sample may still lag behind, as a perf map or a buffered jitdump
 * does, its frames are deferred until the next flush; and so is its stack, within the budget, if
 * that file or an attach may still bring the unwind rules. Whatever no waiting sample needs is
 * evicted. */
#pragma once

#include "base/clock.h"
#include "profile/sampling/sample_queue.h"
#include "profile/symbols/stack_builder.h"

/* libperfmap dates a late load back by a second at most. */
#define NAMING_DELAY_NS (NS_PER_SECOND + NS_PER_SECOND / 10)
/* The rest of the queue is for the samples that come while room is being made. */
#define STACK_BUDGET (SAMPLE_QUEUE_MAX / 3 * 2)

typedef struct pipeline Pipeline;

/* The queue and the table must outlive it. */
struct pipeline *pipeline_new(struct sample_queue *samples, struct process_table *processes);
void pipeline_free(struct pipeline *pipeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pipeline, pipeline_free)

/* Samples from about this time on wait longer, within the budget: an agent that is being attached
 * will date its names back. TIME_NEVER ends that. */
void pipeline_await(struct pipeline *pipeline, uint64_t since);

/* Call this often, with the time up to which the table has had the events. It works for a few
 * milliseconds, and returns whether more is due at once. */
bool pipeline_work(struct pipeline *pipeline, struct profile *profile, uint64_t now);

/* Completes the profile: adds all samples up to the time, and notes what could not be unwound or
 * named. Later samples are left for the next profile. */
bool pipeline_flush(struct pipeline *pipeline, struct profile *profile, uint64_t until,
                    GError **error);
