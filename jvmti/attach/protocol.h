/* HotSpot's attach protocol. */
#pragma once

#include "jvmti/attach/target.h"

enum load_result {
    LOAD_DONE,
    LOAD_FAILED,
    LOAD_TOO_EARLY, /* the JVM is still starting; sets an error too */
};

/* Has the JVM load the agent and call its Agent_OnAttach, and waits for that to succeed. */
enum load_result protocol_load(const struct target *target, int connection, const char *agent,
                               const char *options, GError **error);

/* Reads to the end, or to a limit far above any real reply. */
char *read_reply(const struct target *target, int fd, GError **error);
