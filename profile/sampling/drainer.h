/* Empties the kernel's buffers on a thread of its own, so that no sample is lost while the main
 * thread reads a large symbol table or names samples. */
#pragma once

#include "profile/sampling/perf_buffer.h"

struct drained_buffer {
    int event_fd; /* polls readable when the buffer is half full */
    struct perf_buffer buffer;
    GByteArray *backlog; /* the drainer's */
    GByteArray *records; /* the caller's, as of drainer_collect */
};

/* The buffers must be mapped, and outlive the drainer. */
struct drainer *drainer_start(struct drained_buffer *buffers, guint count, GError **error);
void drainer_stop(struct drainer *drainer);

/* Replaces each buffer's `records` with all that the kernel has written since the last call. */
void drainer_collect(struct drainer *drainer);
