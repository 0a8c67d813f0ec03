/* The JVM to attach to, as /proc shows it. */
#pragma once

#include "jvmti/attach/attach.h"

/* How long a JVM may take to finish starting, and then to open its socket. */
#define PATIENCE_SECONDS 10

static inline gint64 patience_deadline(void) {
    return g_get_monotonic_time() + PATIENCE_SECONDS * G_USEC_PER_SEC;
}

struct target {
    pid_t pid;
    pid_t inner_pid; /* what it calls itself */
    uid_t user;
    gid_t group;
    int process_fd;
    int root_fd;
    bool listens_for_signal; /* false under -Xrs, where SIGQUIT would kill it */
    char *loaded_agent;      /* the path of an agent that it has already, or NULL */
};

#define TARGET_INIT \
    { .process_fd = -1, .root_fd = -1 }

/* Succeeds only for a JVM that has finished starting, and waits for one that has not. */
bool target_open(struct target *target, pid_t pid, GError **error);
void target_close(struct target *target);

/* Opens an absolute path as the JVM would: no link leads out of its root. */
int target_open_path(const struct target *target, const char *path, int flags);

/* Sleeps for a moment. False, with an error, if the JVM has ended. */
bool target_pause(const struct target *target, GError **error);

/* Sets a JVM_ATTACH_FAILED error and returns false. */
bool attach_failure(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

void close_descriptor(const int *fd);
#define SCOPED_FD __attribute__((cleanup(close_descriptor))) int
