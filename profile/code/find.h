/* Finds the files that a process has published, in whatever namespaces it lives, and makes sure
 * that they are its own. */
#pragma once

#include "profile/code/process_code.h"

/* The code of a process, for process_code_update to read. Of one that has ended, it is what the
 * journals in this user's folder say. Fails if nothing is published. */
struct process_code *process_code_open(pid_t pid, GError **error);

/* The same, with what a running process has registered with gdb. For one look, not to follow. */
struct process_code *process_code_open_with_gdb_list(pid_t pid, GError **error);

/* Its source for gdb's JIT list, which gains the descriptor at that address. */
struct code_source *process_code_add_descriptor(struct process_code *code, uint64_t address);

/* Adds the journal or jitdump at a mapped path, unless it is known. `mapped_at` is the time of the
 * mmap event, or 0 for a file that was found mapped. */
void process_code_add_mapped(struct process_code *code, const char *path, uint64_t mapped_at);

/* For a process that was identified: adds and opens the journals and jitdumps that /proc shows. */
void process_code_search(struct process_code *code);

/* The perf map, opened if that is possible by now. Never NULL. */
struct code_source *process_code_perf_map(struct process_code *code);

/* Opens the file at its path, unless it has had one. Sets its fault if that fails. */
void code_source_open(struct code_source *source);
/* The same, but only if a descriptor can be spared. For a file that may be gone when it is read. */
void code_source_hold(struct code_source *source);

/* A descriptor for the file that is at its path now, or -1. */
int code_source_open_successor(struct code_source *source);

/* Whether the open file of a jitdump or a perf map is the process's. Only a pid ties the two, and
 * pids are reused. */
bool code_source_is_own(const struct code_source *source, int fd);

/* A file in the copies that stubscoped keeps of a container's, or -1. */
int open_in_symfs(pid_t pid, const char *path);

/* A path by which the caller reaches an image that the process maps, even one that was deleted. For
 * g_free. */
char *process_image_path(pid_t pid, const struct journal_image *image, GError **error);
