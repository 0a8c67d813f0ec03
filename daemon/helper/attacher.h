/* Keeps the BPF program attached to a set of paths, as the files behind them come, go and are
 * replaced. It lives as long as the helper. */
#pragma once

#include "base/process.h"
#include "bpf/code_ring.h"

struct attach_options {
    const char *library;
    const char *agent; /* need not exist */
    GStrv others;      /* may be NULL */
    uint32_t ring_bytes;
};

struct attacher *attacher_new(const struct attach_options *options, int maps[CODE_RING_MAPS],
                              GError **error);

/* Polls readable when attacher_follow_changes has work. That returns whether it attached a file. */
int attacher_changes_fd(const struct attacher *attacher);
bool attacher_follow_changes(struct attacher *attacher);

/* Whether the mapping is of an attached file, or of one that an upgrade removed from its path. */
bool attacher_covers(const struct attacher *attacher, const struct process_mapping *mapping);
