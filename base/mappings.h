/* A running process's mappings, from /proc/PID/maps, and the files behind them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "perfmap/files/proc_maps.h"

/* An array of struct process_mapping, by address. */
GArray *process_mappings(pid_t pid, GError **error);

/* The one of those that holds the address, or NULL. `mappings` may be NULL. */
const struct process_mapping *mapping_covering(const GArray *mappings, uint64_t address);

/* The first mapping whose path matches the pattern, or NULL. `mappings` may be NULL. */
const struct process_mapping *find_mapping(const GArray *mappings, const char *pattern);

/* The path in /proc/PID/fd of a descriptor for the mapping's device and inode, or NULL. */
char *process_descriptor_for(pid_t pid, const struct process_mapping *mapping);

/* Whether perf takes a mapping of this name for anonymous memory, and reads the perf map for it. */
bool mapping_is_anonymous(const char *path);

/* Whether a mapping of this name is of memory, rather than of a file that has names. */
bool mapping_holds_no_file(const char *path);

/* Opens the mapped file itself, even a deleted one that the process still holds; or gives -1. */
int process_open_mapped(pid_t pid, const struct process_mapping *mapping, GError **error);
