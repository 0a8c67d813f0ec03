/* The processes that run now, and the files that they map. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stubscope/journal.h>
#include <sys/stat.h>

typedef struct running_processes RunningProcesses;

/* Fails without /proc, where everything would look dead. */
struct running_processes *running_processes_read(GError **error);
void running_processes_free(struct running_processes *running);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunningProcesses, running_processes_free)

/* By the number that the caller sees. */
bool running_has_pid(const struct running_processes *running, pid_t pid);
/* In whatever namespace. */
bool running_wrote_journal(const struct running_processes *running,
                           const struct perfmap_journal_header *header);
/* Whether a process that calls itself `pid` is old enough to have written the file. */
bool running_may_have_written(const struct running_processes *running, pid_t pid,
                              const struct stat *status);
bool running_maps_file(const struct running_processes *running, const char *name,
                       const struct stat *status);
