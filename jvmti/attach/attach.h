/* Loads libstubscope-jvmti.so into a running HotSpot JVM. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#define JVM_AGENT_NAME "libstubscope-jvmti.so"

struct jvm_attach_options {
    bool probes;       /* move stubs and the interpreter into an image */
    const char *dir;   /* as the JVM sees it; NULL leaves the choice to the JVM's environment */
    const char *sinks; /* "journal,perfmap"; likewise */
};

/* Returns once all existing code is published, with the agent's messages, for
 * g_strfreev. For another user's JVM, the whole process takes that user's id for the time.
 * Fails at once if the JVM is stopped, or when SIGINT, SIGTERM or SIGHUP is pending. */
char **jvm_attach(pid_t pid, const struct jvm_attach_options *options, GError **error);

/* The absolute path of the agent that was built or installed with this program. */
char *jvm_agent_path(GError **error);
