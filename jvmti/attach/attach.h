/* Loads libstubscope-jvmti.so into a running HotSpot JVM. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

#define JVM_AGENT_NAME "libstubscope-jvmti.so"

/* A recording or a trace reads the journal. A perf map's name may be another agent's. */
#define JVM_TEMPORARY_SINKS "journal+ring"

struct jvm_attach_options {
    bool probes;       /* move stubs and the interpreter into an image */
    const char *dir;   /* as the JVM sees it; NULL leaves the choice to the JVM's environment */
    const char *sinks; /* "journal,perfmap"; likewise */
    bool temporary;    /* for the holder of a lease */
    bool patient;      /* nobody waits for us, so the JVM may take minutes to start */
    bool detach;       /* stop the agent; with `temporary`, only if every load was so */
    /* If not NULL, the agent serves a trace of methods and does nothing else. Receives the socket.
     */
    int *method_socket;
    const atomic_bool *cancelled; /* ends any wait; may be NULL */
};

/* Returns once all existing code is published, with the agent's messages, for g_strfreev. For
 * another user's JVM, this thread takes that user's id for the time. Fails at once if the JVM is
 * stopped, or when SIGINT, SIGTERM or SIGHUP is pending. ERROR_UNSUPPORTED means that the JVM has
 * an agent which is too old for the options. */
char **jvm_attach(pid_t pid, const struct jvm_attach_options *options, GError **error);

/* For a request that failed: waits a moment to see whether the JVM's end was the cause. */
bool jvm_is_ending(pid_t pid);

/* The library stays loaded after a detach. An agent that publishes has a journal or a jitdump. */
bool jvm_has_agent(pid_t pid);
bool jvm_is_publishing(pid_t pid);

/* The absolute path of the agent that was built or installed with this program. */
char *jvm_agent_path(GError **error);
