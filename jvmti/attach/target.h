/* The JVM to attach to. */
#pragma once

#include "base/error.h"
#include "base/file.h"
#include "jvmti/attach/attach.h"

/* How long a JVM may take to finish starting, and then to open its socket. */
#define TIMEOUT_SECONDS 10
/* Touching all of a large heap, as -XX:+AlwaysPreTouch does, takes longer. */
#define PATIENT_START_SECONDS 300

static inline gint64 deadline_in(int seconds) {
    return g_get_monotonic_time() + (gint64)seconds * G_USEC_PER_SEC;
}

struct target {
    pid_t pid;
    struct process_identity identity;
    /* Opened before we take the JVM's user id, which may not be allowed to. */
    int pidfd, root_fd, cwd_fd, fd_folder, libjvm_fd, libc_fd;
    uint64_t libjvm_base;
    char *loaded_agent;      /* the path of an agent that it has already, or NULL */
    bool handles_sigquit;    /* false under -Xrs, where SIGQUIT would kill it */
    bool listens_at_startup; /* -XX:+StartAttachListener */

    const atomic_bool *cancelled; /* may be NULL */
    bool ignores_signals;
    bool patient;
};

#define TARGET_INIT \
    { .pidfd = -1, .root_fd = -1, .cwd_fd = -1, .fd_folder = -1, .libjvm_fd = -1, .libc_fd = -1 }

static inline gint64 start_deadline(const struct target *target) {
    return deadline_in(target->patient ? PATIENT_START_SECONDS : TIMEOUT_SECONDS);
}

/* Succeeds only for a running JVM that allows attaching. Waits for one that is starting. */
bool target_open(struct target *target, pid_t pid, GError **error);
void target_close(struct target *target);

/* Whether the JVM has bound its attach socket, even if the socket's file is gone. */
bool target_is_listening(const struct target *target);

/* Sleeps for a moment, or until `fd`, which may be -1, is readable. Every wait goes through here.
 * Fails if the JVM has ended or is stopped, or if we were told to end. */
bool target_wait(const struct target *target, int fd, GError **error);
bool target_has_ended(const struct target *target);

static inline void close_descriptor(const int *fd) {
    close_if_open(*fd);
}

#define SCOPED_FD __attribute__((cleanup(close_descriptor))) int
