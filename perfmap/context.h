/* What the cache and the sinks share: the process's identity, its folder, and the diagnostics. */
#pragma once

#include "perfmap/files/folder.h"

struct perfmap {
    struct library *library;
    struct perfmap *next;
    perfmap_diagnostic_fn *diagnostic;
    void *diagnostic_context;
};

struct context {
    pid_t pid;
    uint64_t id; /* this and the next three are as in the journal's header */
    uint64_t parent_id;
    uint64_t opened_ns;
    uint64_t opened_realtime_ns;
    bool forked; /* a child that has not made its own files yet */
    struct folder folder;
    uint64_t disk_limit;
    struct perfmap *handles;
    uint64_t errors;
    int last_error;
};

struct fault {
    uint32_t sink; /* 0 for the code cache */
    int error;
    const char *subject;
    const char *cause; /* NULL takes the error's usual text */
    const char *consequence;
};

/* Counts the fault, and tells each handle "SUBJECT: CAUSE; CONSEQUENCE". */
void pm_report_fault(struct context *context, struct fault fault);

static inline void report(struct context *context, int error, const char *subject,
                          const char *consequence) {
    pm_report_fault(context, (struct fault){0, error, subject, NULL, consequence});
}

static inline struct file_name own_file(const struct context *context, enum file_kind kind) {
    return (struct file_name){.kind = kind, .pid = context->pid, .id = context->id};
}
