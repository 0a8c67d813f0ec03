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
/* For the processes that events and runtime_tracker_add_running will tell of. It attaches to the
 * runtimes of these names, or with NULL to all. */
void runtime_tracker_prepare_later(struct runtime_tracker *tracker, const char *const *attached);
/* Does not wait for the attach. */
void runtime_tracker_add_running(struct runtime_tracker *tracker, pid_t pid);

/* Ends a window, of which all samples up to the time are named: gives its notes, and does away with
 * what is left of the processes that had ended by then. */
void runtime_tracker_flush(struct runtime_tracker *tracker, uint64_t time, struct profile *profile);

/* Sleeps while a process that still runs may owe the names of code that it has run. */
void runtime_tracker_await_names(const struct runtime_tracker *tracker);

/* Those that have returned are then no longer under way. */
void runtime_tracker_join_attaches(struct runtime_tracker *tracker);

/* From when the attaches that are under way may describe code, or TIME_NEVER. */
uint64_t runtime_tracker_attaching_since(const struct runtime_tracker *tracker);

/* Follow what was prepared. Events come in time order, and soon after they happen. */
void runtime_tracker_take_event(struct runtime_tracker *tracker, const struct task_event *event,
                                bool process_ended, struct profile *profile);
void runtime_tracker_count_sample(struct runtime_tracker *tracker, const struct sample *sample,
                                  const struct process_table *processes);
