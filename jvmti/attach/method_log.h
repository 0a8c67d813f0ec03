/* Turns the agent's log into rows and slow calls. */
#pragma once

#include "jvmti/attach/method_trace.h"

struct logged_row {
    struct method_row row; /* first */
    int32_t slot;          /* negative if it has none */
    struct method_totals before;
};

struct method_log {
    int fd;
    off_t offset;
    GPtrArray *rows, *slow_calls;
    GHashTable *by_full_name, *by_short_name;
    char *problem;
    bool is_closed; /* from then on, only a problem is taken in */
};

void method_log_init(struct method_log *log);
void method_log_done(struct method_log *log);

/* Reads what is new, and frees its memory in the JVM. */
void method_log_read(struct method_log *log);
