/* The processes and threads of a recording, with their mappings and their code, over time. It holds
 * on to whatever an exit or a deletion would take away, until it is told to evict it. */
#pragma once

#include "profile/process/recorded_process.h"

typedef struct process_table ProcessTable;

/* Copies the information, but not its strings. */
struct process_table *process_table_new(const struct recording_info *recording);
void process_table_free(struct process_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcessTable, process_table_free)

const struct recording_info *process_table_recording(const struct process_table *table);

/* Events come in time order. Returns whether this was the exit of a process's last thread. */
bool process_table_apply(struct process_table *table, const struct task_event *event);
/* For a process that began before any event told of it. Events at time 0 then describe it. */
void process_table_add_running(struct process_table *table, pid_t pid);
/* Applies the exit to each thread of its process. */
void process_table_end(struct process_table *table, const struct task_event *exit);

/* In a live recording, call this before new events: the time of day may have been set, or the
 * machine have slept. */
void process_table_follow_clock(struct process_table *table);

/* Of struct recorded_process: those that are not yet evicted. */
const GPtrArray *process_table_processes(const struct process_table *table);

/* The process that had the pid at the time, or NULL. Without a clock, the last that had it. */
struct recorded_process *process_table_find(const struct process_table *table, pid_t pid,
                                            uint64_t time);
struct threads *process_table_threads(const struct process_table *table);
struct cgroup_owners *process_table_cgroups(const struct process_table *table);

/* In a live recording, call this every few milliseconds: it closes published files that were
 * replaced or removed, and keeps their names. Returns whether any table of names has changed. */
bool process_table_follow_files(struct process_table *table);

/* Has the files that grow read again at their next use. */
void process_table_refresh(struct process_table *table);

/* Says that no sample from before the time is left to name, but those of the pids in the set. Frees
 * the processes, threads, binaries and retired code that only such samples could need. */
void process_table_evict(struct process_table *table, uint64_t time, GHashTable *waiting_pids);
/* How many processes and binaries it has freed, and mappings of files it has ended. Until this
 * grows, pointers stay valid, and so does what was learned of an address in a file. */
uint64_t process_table_removals(const struct process_table *table);

/* Messages (char *) about the damaged files that were read, each with the file and the place. Those
 * of evicted processes come only once. */
GPtrArray *process_table_take_damage(struct process_table *table);
