/* The files of /proc and /sys, as text and lists. base/process.h parses those of a process. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "perfmap/files/descriptor.h"

/* In place of a pid, it means /proc/self, which is right even if /proc belongs to another pid
 * namespace. */
#define OWN_PROCESS G_MININT

/* Each returns /proc/PID/NAME for g_free: its path, its text, or where that link points. */
char *process_path(pid_t pid, const char *name);
char *process_read_text(pid_t pid, const char *name, GError **error);
char *process_read_link(pid_t pid, const char *name);

/* The strings of "cmdline" or "environ", for g_strfreev; NULL if there are none to be had. It
 * waits for an exec that is under way. */
char **process_strings(pid_t pid, const char *name);

/* Where each link in its "fd" points, for g_strfreev. */
char **process_open_files(pid_t pid);

/* The inode number of its "pid", "mnt" or other namespace; or 0, with errno. */
uint64_t process_namespace(pid_t pid, const char *kind);

static inline uint64_t own_pid_namespace(void) {
    return process_namespace(OWN_PROCESS, "pid");
}

/* Arrays of pid_t. */
GArray *all_processes(void);
/* Some may have ended, and the newest is last. A process that is gone has none. */
GArray *threads_of(pid_t pid);

/* For g_free; NULL if the thread is gone. */
char *thread_name(pid_t pid, pid_t tid);

/* An array of int. */
GArray *online_processors(void);

/* A number from /proc/sys/kernel. */
int kernel_setting(const char *name, int if_unreadable);
