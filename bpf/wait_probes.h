/* Loads wait_stacks.bpf.c. That takes CAP_BPF, CAP_PERFMON and Linux 6.1. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "bpf/wait_stacks.h"

/* The stack lasts until it returns. */
typedef void wait_stack_handler(const struct wait_stack *stack, gpointer context);

struct wait_probes *wait_probes_load(unsigned frequency, GError **error);
void wait_probes_free(struct wait_probes *probes);

/* Takes stacks at a perf event of context switches: about `frequency` a second on each processor,
 * or all where there are fewer. The event itself then takes no samples. False with errno set. */
bool wait_probes_attach(const struct wait_probes *probes, int event_fd);
/* Hands those stacks over. While they have no room, no more are taken. */
void wait_probes_drain(struct wait_probes *probes, wait_stack_handler *handler, gpointer context);

/* Reads a thread without stopping or waking it. The result lasts until the next call. NULL if the
 * thread ran meanwhile, or is gone. */
const struct wait_stack *wait_probes_read(const struct wait_probes *probes, pid_t pid, pid_t tid);

/* Whether a kernel address is in the scheduler's functions, which only a switch's stack has. */
bool wait_probes_is_scheduler(const struct wait_probes *probes, uint64_t address);
