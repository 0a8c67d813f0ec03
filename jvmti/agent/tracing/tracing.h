/* Serves the clients that trace Java methods: see jvmti/method_protocol.h. The JVM calls these one
 * at a time. */
#pragma once

#include <jni.h>
#include <stdbool.h>

/* Connects to a client's socket, and serves it on a new thread. Logs why it failed. */
bool tracing_connect(JavaVM *vm, const char *path);

/* Ends all traces and attach points, and restores the classes. */
bool tracing_stop(void);
