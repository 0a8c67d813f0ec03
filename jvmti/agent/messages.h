/* The agent's messages go to the JVM's standard error, or to the attach client. */
#pragma once

#include <stdbool.h>

void log_message(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Until messages_restore, the calling thread's messages go to this existing file. */
bool messages_redirect(const char *path);
void messages_restore(void);

#define MESSAGE_PREFIX "stubscope-jvmti: "
#define MESSAGE_ENDED "it ended before its code was published"

/* Keeps messages off the standard error, which may be one of a recorded command's files. */
void messages_mute(bool mute);
