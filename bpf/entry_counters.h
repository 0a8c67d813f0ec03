/* Uprobes on one process whose hits a BPF program counts. This needs capabilities. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "bpf/entry_counts.h"

struct entry_counters;
struct probe_group;

struct entry_probe {
    uint64_t offset; /* in the file */
    bool timed;      /* gets a return probe too */
    /* Set by attaching: */
    int error; /* an errno, or 0 */
    uint64_t cookie;
    struct probe_group *group;
};

/* Sets errno on failure. */
struct entry_counters *entry_counters_load(pid_t pid);
/* Remove all probes first. Returns once the process is rid of them. */
void entry_counters_unload(struct entry_counters *counters);

/* Whether attached probes go on counting when the process's first thread ends before the others. */
bool entry_counters_outlive_first_thread(const struct entry_counters *counters);

/* Attaches probes to an open file. One that the kernel refuses does not hold up the others. */
void entry_counters_attach(struct entry_counters *counters, int fd, struct entry_probe **probes,
                           size_t count);
/* Its counting ends at once. The uprobe goes with the last of those that were attached with it. */
void entry_counters_remove(struct entry_counters *counters, const struct entry_probe *probe);

uint64_t entry_counters_count(const struct entry_counters *counters,
                              const struct entry_probe *probe);
/* Adds a timed probe's calls to the sum. */
void entry_counters_add_latency(const struct entry_counters *counters,
                                const struct entry_probe *probe, struct latency *sum);
