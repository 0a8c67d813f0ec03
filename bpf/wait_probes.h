/* Loads wait_stacks.bpf.c. That takes CAP_BPF, CAP_PERFMON and Linux 6.1. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "bpf/wait_stacks.h"

struct wait_probes *wait_probes_load(unsigned frequency, GError **error);
void wait_probes_free(struct wait_probes *probes);

/* Has a perf event of context switches take about `frequency` samples a second on its processor, or
 * all where there are fewer. False with errno set. */
bool wait_probes_limit(const struct wait_probes *probes, int event_fd);

/* Reads a thread without stopping or waking it. The result lasts until the next call. NULL if the
 * thread ran meanwhile, or is gone. */
const struct wait_stack *wait_probes_read(const struct wait_probes *probes, pid_t tid);

/* Whether a kernel address is one of those that such a stack leaves out. */
bool wait_probes_is_scheduler(const struct wait_probes *probes, uint64_t address);
