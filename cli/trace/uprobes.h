/* Counts calls with uprobes, for sites that lie in an image. */
#pragma once

#include "cli/process_code.h"
#include "cli/trace/site.h"

struct uprobes {
    bool latency;
    struct entry_counters *counters; /* loaded for the first site */
    int load_error;
    int last_error; /* the errno that was last reported */
    bool first_thread_has_ended;
    bool stopped;
};

/* Whether this kernel's return probes are known to kill a process with its seccomp filter. */
bool return_probes_may_kill(pid_t pid);

/* False if uprobes cannot be used, which it says once. */
bool uprobes_load(struct uprobes *uprobes, pid_t pid);

/* Attaches a uprobe to each site that can take one. The others stay SITE_NEW. */
void uprobes_attach(struct uprobes *uprobes, struct process_code *code, GPtrArray *sites);

/* True once, if the uprobes that are attached may have stopped counting since the last call. */
bool uprobes_have_just_stopped(struct uprobes *uprobes, pid_t pid);

/* Adds what a probed site has counted so far. */
void uprobes_add_counts(const struct uprobes *uprobes, const struct site *site,
                        struct trace_row *row);
