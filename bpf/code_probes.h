/* The writing end of the code-event ring: its BPF program, attached to files that hold libperfmap.
 * Everything here needs capabilities. */
#pragma once

#include "bpf/code_ring.h"

struct code_events_bpf;

struct code_probes {
    struct bpf_link *load;
    struct bpf_link *unload;
};

/* `ring_bytes` is rounded up to a power of two of whole pages. The program owns the `maps`. */
struct code_events_bpf *code_probes_load(uint32_t ring_bytes, int maps[CODE_RING_MAPS],
                                         GError **error);

/* For every process that runs the open file. Sets errno: ENOENT if it has no probes of ours. */
bool code_probes_attach(struct code_probes *probes, const struct code_events_bpf *program, int fd);
void code_probes_detach(struct code_probes *probes);
