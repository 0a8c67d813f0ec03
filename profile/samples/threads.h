/* What each thread was called at any time, and when a process has lost its last thread. */
#pragma once

#include "profile/samples/record.h"

struct threads *threads_new(void);
void threads_free(struct threads *threads);

/* Events come in time order, and their text must outlive the table. Returns whether the event was
 * the exit of a process's last thread. */
bool threads_apply(struct threads *threads, const struct task_event *event);

/* NULL if no event named the thread. */
const char *threads_name_at(const struct threads *threads, pid_t tid, uint64_t time);
