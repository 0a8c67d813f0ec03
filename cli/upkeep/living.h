/* The processes that run now, and the files that they map. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stubscope/journal.h>
#include <sys/stat.h>

typedef struct living Living;

/* Fails without /proc, where everything would look dead. */
struct living *living_survey(GError **error);
void living_free(struct living *living);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Living, living_free)

/* By the number that the caller sees. */
bool living_has_pid(const struct living *living, pid_t pid);
/* In whatever namespace. */
bool living_wrote_journal(const struct living *living, const struct perfmap_journal_header *header);
/* Whether a process that calls itself `pid` is old enough to have written the file. */
bool living_may_have_written(const struct living *living, pid_t pid, const struct stat *status);
bool living_maps(const struct living *living, const char *name, const struct stat *status);
