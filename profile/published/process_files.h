/* Finds and opens what a running process has published, in whatever namespaces it lives. */
#pragma once

#include <sys/stat.h>

#include "profile/published/code_reader.h"
#include "profile/published/process.h"

/* Those that return a descriptor return -1 with an error. */

int process_open_root(pid_t pid, GError **error);

/* An O_PATH descriptor, or -1 with errno. Links resolve inside `root`; with AT_FDCWD the path is
 * the caller's own. */
int open_in_root(int root, const char *path);

/* Opens a regular file for reading, and never a device or a pipe. Fills `status`. */
int open_regular_file(int root, const char *path, struct stat *status, GError **error);

/* Opens the very file behind a mapping, even a deleted one where the process still holds it. */
int process_open_mapped(pid_t pid, const struct process_mapping *mapping, GError **error);

/* Whether a mapped path is a journal or a jitdump, and which. */
bool path_is_published(const char *path, enum code_format *format);

int64_t microseconds_of(const struct timespec *time);

/* Whether a perf map was last written before a process started, and so belongs to another. */
bool written_before(const struct stat *status, int64_t started);

/* Whether a file in a shared folder may speak for a process of this user: not if another user could
 * have planted it. */
bool owner_is_trusted(const struct stat *status, uid_t user);

struct published_file {
    enum code_format format;
    char *path; /* as the process sees it */
    struct code_reader *reader;
};

/* An array of struct published_file, with readers that have read nothing yet: on the process's
 * journals, one for each copy of the library; or else on its jitdump; or else on its perf map. */
GArray *process_published_files(pid_t pid, struct code_table *table, GError **error);
/* The same for a reader that must hear of code at once: a perf map comes before a jitdump, whose
 * end V8 keeps in a buffer. */
GArray *process_prompt_files(pid_t pid, struct code_table *table, GError **error);

/* Reads on as code_reader_read does, and into the successor of a journal that was replaced. */
enum read_result published_file_follow(pid_t pid, struct published_file *file, uint64_t budget,
                                       GError **error);
