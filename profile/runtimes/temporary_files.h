/* Files that runtimes wrote only because we asked them to, and that we remove once read. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "perfmap/files/file_name.h"

/* Files last written before this call are never removed. */
struct temporary_files *temporary_files_new(void);

/* Removes the files, and frees the list. */
void temporary_files_remove(struct temporary_files *files);

/* Removes those that were added before a time of base/clock.h, and lets go of the folders that
 * neither the rest nor the set need. */
void temporary_files_remove_older(struct temporary_files *files, uint64_t time,
                                  GHashTable *folders_in_use);

/* A path to the process's `folder` that stays valid after its mount namespace is gone. The list
 * owns the string. */
const char *temporary_files_reach_folder(struct temporary_files *files, pid_t pid,
                                         const char *folder);

/* Of the files that are added from now on, those written after this time of base/clock.h stay.
 * After an exec they are another program's, which has the same pid. TIME_NEVER lifts that. */
void temporary_files_set_end(struct temporary_files *files, uint64_t time);

/* Whether the file at `path` holds only what we asked for. */
typedef bool temporary_file_test(const char *path);

/* A process's journals, jitdump or perf map. `test` may be NULL. */
void temporary_files_add(struct temporary_files *files, const char *folder, enum file_kind kind,
                         pid_t pid, temporary_file_test *test);

/* Files in a runtime's own format. The pattern is fnmatch's, with FNM_EXTMATCH. */
void temporary_files_add_pattern(struct temporary_files *files, const char *folder,
                                 const char *pattern_format, ...) G_GNUC_PRINTF(3, 4);

/* The folder and its parents, `levels` in all, as far as they are new and end up empty. */
void temporary_files_add_folders(struct temporary_files *files, const char *folder, int levels);

/* The paths of the folder's files whose names match such a pattern. */
GPtrArray *files_matching(const char *folder, const char *pattern);
