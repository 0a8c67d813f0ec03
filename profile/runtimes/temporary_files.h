/* Files that runtimes wrote only because we asked them to. They go when the names are read. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Files last written before this call are never removed. */
struct temporary_files *temporary_files_new(void);

/* Removes the files, and frees the list. */
void temporary_files_remove(struct temporary_files *files);

/* A path to what the process calls `folder` that holds even when its mount namespace is gone. It
 * lasts as long as the list. */
const char *temporary_files_reach_folder(struct temporary_files *files, pid_t pid,
                                         const char *folder);

/* Has the last word on whether the file at `path` is all ours. */
typedef bool temporary_file_test(const char *path);

/* The name may have `*` in it; `test` may be NULL. */
void temporary_files_add(struct temporary_files *files, const char *folder,
                         temporary_file_test *test, const char *name_format, ...)
    G_GNUC_PRINTF(4, 5);

/* The paths of the folder's files with such a name. */
GPtrArray *files_matching(const char *folder, const char *name);
