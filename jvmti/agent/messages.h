/* What the agent has to say goes to the JVM's standard error, or to whoever is attaching. */
#pragma once

#include <stdbool.h>

void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Until messages_restore, the calling thread's messages go to this existing file. */
bool messages_redirect(const char *path);
void messages_restore(void);

#define MESSAGE_PREFIX "stubscope-jvmti: "
