/* Links that attach one program to many uprobes. Linux has them from 6.6, libbpf from 1.3. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* BPF_TRACE_UPROBE_MULTI, for which a program must have been loaded. */
#define MULTI_UPROBE_ATTACH_TYPE 48

struct multi_uprobe {
    const char *path;
    const uint64_t *offsets;
    const uint64_t *cookies;
    uint32_t count;
    bool at_return;
    pid_t pid;
};

/* Whether the kernel has them, and lets them cover all threads of a process. */
bool multi_uprobes_work(void);

/* The link's descriptor, or -1 with errno. */
int multi_uprobe_attach(int program, const struct multi_uprobe *probes);
