/* The root of each stack: its thread, by the name that it had at the time. */
#pragma once

#include "profile/model/profile.h"
#include "profile/process/process_table.h"

/* Also gives the profile the name of the thread's process. */
location_id locate_thread(struct profile *profile, const struct process_table *processes, pid_t pid,
                          pid_t tid, uint64_t time);
