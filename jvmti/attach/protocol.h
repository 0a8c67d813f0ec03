/* HotSpot's attach protocol. The caller must have the JVM's user and group. */
#pragma once

#include "jvmti/attach/target.h"

/* Makes the JVM listen if it does not yet. Returns a connection for one request, or -1. */
int protocol_connect(const struct target *target, GError **error);

/* Has the JVM load the agent and call its Agent_OnAttach, and waits for that to succeed. */
bool protocol_load(const struct target *target, int connection, const char *agent,
                   const char *options, GError **error);

/* Reads to the end, or to a limit that no honest JVM reaches. NULL, with errno, on failure. */
char *read_reply(int fd);
