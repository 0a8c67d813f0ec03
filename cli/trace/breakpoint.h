/* A hardware breakpoint that counts how often any thread of a process runs one instruction. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* All that x86-64 has. AArch64 processors mostly have six. */
#define BREAKPOINTS_MAX 4

struct breakpoint {
    GArray *events; /* a descriptor for each thread, which also counts the threads that it starts */
    bool may_miss_threads; /* they kept starting while it was being set, so one may lack it */
};

/* Covers later threads too. Sets errno on failure: ENOSPC if a thread has no register free. */
struct breakpoint *breakpoint_set(pid_t pid, uint64_t address);
void breakpoint_free(struct breakpoint *breakpoint);

/* Also after threads, or the process, have ended. */
uint64_t breakpoint_count(const struct breakpoint *breakpoint);
