/* The writing end of the code-event ring: its BPF program, attached to files that hold libperfmap.
 * Everything here needs capabilities. Failures give NULL and set errno. */
#pragma once

#include <stdint.h>

#include "bpf/code_ring.h"

struct code_probes;
struct code_attachment;

/* `ring_bytes` is rounded up to a power of two of whole pages. */
struct code_probes *code_probes_load(uint32_t ring_bytes);

/* The descriptors stay the program's. */
void code_probes_maps(const struct code_probes *probes, int maps[CODE_RING_MAPS]);

/* Hears every process that runs the open file. ENOENT means that it has no probes of ours. */
struct code_attachment *code_probes_attach(struct code_probes *probes, int fd);
void code_probes_detach(struct code_attachment *attachment);
