/* A running process's identity, state and relatives. */
#pragma once

#include "base/clock.h"
#include "base/mappings.h"
#include "base/proc_files.h"

/* False for one that has exited, even if its parent has yet to wait for it. */
bool process_is_running(pid_t pid);

/* A pidfd, which polls readable once the process has exited; or -1. */
int process_open_pidfd(pid_t pid, GError **error);

/* /proc/PID shows no memory, root or descriptors once the main thread has exited, but /proc/THREAD
 * does. Gives `pid` itself unless that is so. */
pid_t process_live_thread(pid_t pid);

/* As process_read_text for such a thread, and for another if that one ends meanwhile. */
char *process_read_live(pid_t pid, const char *name, GError **error);

/* Our path to an absolute path in the process's root, for g_free. Links resolve in our root. */
char *process_root_path(pid_t pid, const char *path);

/* From /proc/PID/stat and /proc/PID/status. */
struct process_identity {
    char name[16];
    char state;      /* as ps shows it: 'T' stopped, 't' stopped by a debugger, 'Z' exited */
    pid_t inner_pid; /* in its own pid namespace, and so in its files' names */
    pid_t inner_tid; /* likewise, from thread_identify */
    pid_t parent;

    uid_t user; /* the owner of the files that it makes */
    gid_t group;
    uid_t real_user, effective_user, saved_user;
    gid_t effective_group;
    uid_t proc_owner; /* of its files in /proc: root, if the process may not be dumped */

    int64_t started;            /* in microseconds since 1970, up to a clock tick early */
    uint64_t started_monotonic; /* the same, in nanoseconds of CLOCK_MONOTONIC */
    uint64_t start_ticks;       /* the same, as /proc/PID/stat gives it to us */
    uint64_t start_stack;       /* changes at an exec; 0 while it exits, or if we may not see it */
    struct clock_offsets clock;

    uint64_t blocked_signals, caught_signals, ignored_signals; /* signal N is bit N - 1 */
    bool has_seccomp_filter;
};

/* If the main thread has exited, all but the name and the start come from a live thread. */
bool process_identify(pid_t pid, struct process_identity *identity, GError **error);
bool thread_identify(pid_t pid, pid_t tid, struct process_identity *identity, GError **error);

/* 0 if the process is gone. */
pid_t parent_of(pid_t pid);

/* An array of pid_t: the process itself, then its descendants; without this process and its own. */
GArray *family_of(pid_t pid);
