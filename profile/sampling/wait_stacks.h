/* A waiting thread's stack comes from a sample of its context switch, or is read during the wait.
 * Both give the same frames. */
#pragma once

#include "bpf/wait_probes.h"
#include "profile/sampling/waits.h"

void add_stacks_of_switches(struct waits *waits, struct wait_probes *probes);

/* If the thread waits, adds that it does, and its stack. */
void read_stack_of_thread(struct waits *waits, const struct wait_probes *probes, pid_t pid,
                          pid_t tid);
