/* Keeps the ring attached to a set of paths, as the files behind them come, go and are replaced.
 * It lives as long as the helper. */
#pragma once

#include "bpf/code_ring.h"
#include "daemon/helper/helper.h"
#include "base/process.h"

struct attacher *attacher_new(const struct helper_options *options, GError **error);
void attacher_maps(const struct attacher *attacher, int maps[CODE_RING_MAPS]);

/* Polls readable when attacher_follow_changes has work. That says whether it attached anew. */
int attacher_changes_fd(const struct attacher *attacher);
bool attacher_follow_changes(struct attacher *attacher);

/* Whether the mapping is of an attached file, or of one that an upgrade removed from its path. */
bool attacher_covers(const struct attacher *attacher, const struct process_mapping *mapping);
