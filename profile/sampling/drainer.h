/* Empties the kernel's buffers on a thread of its own, so that no sample is lost while the main
 * thread reads a large symbol table or names samples. A sample takes the whole size of its stack
 * copy there, and only the used part is copied out, straight into a queue. */
#pragma once

#include "bpf/wait_probes.h"
#include "profile/sampling/perf_buffer.h"
#include "profile/sampling/sample_queue.h"

struct drained_buffer {
    int event_fd; /* polls readable as the buffer fills */
    struct perf_buffer buffer;
    uint64_t last_time; /* of a switch or a sample in it */
    uint64_t left_at;   /* when a thread last left the processor */
};

/* The buffers must be mapped. They, their events' attributes, the probes and the queue outlive the
 * drainer. With probes, waits become samples too; without, they are NULL. */
struct drainer *drainer_start(struct drained_buffer *buffers, guint count,
                              const struct perf_event_attr *attr, struct wait_probes *probes,
                              struct sample_queue *samples, GError **error);
void drainer_stop(struct drainer *drainer);

/* Counts a thread's time from now on, if it is in a wait already. */
void drainer_add_thread(struct drainer *drainer, pid_t pid, pid_t tid);
/* Makes samples of the waits that go on, up to the time. */
void drainer_flush_waits(struct drainer *drainer, uint64_t time);
/* Does so up to now, and makes no more. */
void drainer_end_waits(struct drainer *drainer);

/* All that the kernel has written since the last call, as struct record, until the next call. The
 * samples are in the queue, and here lack their addresses and stacks. Those that it had no room for
 * are counted in `dropped`. */
const GArray *drainer_collect(struct drainer *drainer, uint64_t *dropped);
