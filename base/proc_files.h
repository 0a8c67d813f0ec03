/* The little that recording reads from /proc and /sys. */
#pragma once

#include <glib.h>
#include <sys/types.h>

/* Arrays of pid_t. A process that is gone has no threads. */
GArray *threads_of(pid_t pid);
/* The process itself, then its descendants; without this process and its own. */
GArray *family_of(pid_t pid);

/* 0 if the process is gone. */
pid_t parent_of(pid_t pid);

/* For g_free; NULL if the thread is gone. */
char *thread_name(pid_t pid, pid_t tid);

/* The strings of "cmdline" or "environ", for g_strfreev; NULL if there are none to be had. */
char **process_strings(pid_t pid, const char *file);

/* An array of int. */
GArray *online_processors(void);

/* A number from /proc/sys/kernel. */
int kernel_setting(const char *name, int if_unreadable);
