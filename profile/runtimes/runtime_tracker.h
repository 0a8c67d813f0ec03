/* Finds out which recorded processes run which runtime, and calls that runtime's hooks. Their notes
 * go to the profile. */
#pragma once

#include "profile/model/profile.h"
#include "profile/process/process_table.h"
#include "profile/runtimes/launch.h"
#include "profile/sampling/events.h"

struct runtime_tracker *runtime_tracker_new(void);
/* Frees it, and removes the files that were published only for us: the names must be read by then.
 */
void runtime_tracker_finish(struct runtime_tracker *tracker, struct profile *profile);

/* Each makes runtimes publish their code. The launch must outlive the tracker. */
void runtime_tracker_prepare_launch(struct runtime_tracker *tracker, struct launch *launch);
void runtime_tracker_prepare_family(struct runtime_tracker *tracker, pid_t pid);

/* The start of the oldest attach that is under way, or TIME_NEVER. */
uint64_t runtime_tracker_attaching_since(struct runtime_tracker *tracker);

/* Follow what was prepared. Events come in time order, and soon after they happen. */
void runtime_tracker_take_event(struct runtime_tracker *tracker, const struct task_event *event,
                                bool process_ended, struct profile *profile);
void runtime_tracker_count_sample(struct runtime_tracker *tracker, const struct sample *sample,
                                  const struct process_table *processes);
