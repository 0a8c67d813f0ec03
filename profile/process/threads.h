/* What each thread was called at any time, and when a process has lost its last thread. */
#pragma once

#include <glib.h>

#include "profile/sampling/events.h"

#define THREAD_NAME_SIZE 16 /* in the kernel */

struct threads *threads_new(void);
void threads_free(struct threads *threads);

/* Events come in time order. Returns whether this was the exit of a process's last thread. */
bool threads_apply(struct threads *threads, const struct task_event *event);
/* Applies the exit to each thread of its process. */
void threads_end_process(struct threads *threads, struct task_event exit);

/* NULL if no event named the thread. */
const char *threads_name_at(const struct threads *threads, pid_t tid, uint64_t time);

/* Whether a whole name that was published at `since` is the thread's at `time`. A runtime publishes
 * it just before it tells the kernel, so one new name may follow, if it is cut from that one. */
bool threads_kept_name(const struct threads *threads, pid_t tid, const char *whole, uint64_t since,
                       uint64_t time);

/* Its id in its own pid namespace. 0 if it had ended when that was first asked. */
pid_t threads_inner_id(struct threads *threads, pid_t tid, uint64_t time);

/* Frees the names that ended before the time, unless their process is in the set. */
void threads_evict(struct threads *threads, uint64_t time, GHashTable *kept_pids);
