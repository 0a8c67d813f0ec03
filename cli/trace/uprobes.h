/* Counts the sites that lie in images. */
#pragma once

#include "cli/process_code.h"
#include "cli/trace/site.h"

struct uprobes {
    bool latency;
    struct entry_counters *counters; /* loaded for the first site */
    int load_error;
    int last_refusal; /* an errno, which is told once */
    bool first_thread_has_ended;
    bool lapsed;
};

/* Whether this kernel's return probes are known to be fatal to such a process. */
bool return_probes_may_kill(pid_t pid);

/* Of an array of struct site *, probes those that can take a uprobe, and leaves the others new. */
void uprobes_attach(struct uprobes *uprobes, struct process_code *code, GPtrArray *sites);

/* True once, if the uprobes that are attached may have stopped counting since the last call. */
bool uprobes_have_just_lapsed(struct uprobes *uprobes, pid_t pid);

/* Adds what a probed site has counted so far. */
void uprobes_add_counts(const struct uprobes *uprobes, const struct site *site,
                        struct trace_row *row);
