/* Samples that wait with their copies of the stack, first in and first out. A stack may hold
 * secrets, so this memory is never written to a file, and core dumps leave it out. One thread may
 * push while another takes. */
#pragma once

#include "profile/sampling/events.h"

/* A queue takes no more memory than this, unless it is enlarged. */
#define SAMPLE_QUEUE_MAX ((size_t)72 << 20)

struct sample_queue *sample_queue_new(void);
void sample_queue_free(struct sample_queue *queue);

/* Frees the memory that it has kept for reuse. */
void sample_queue_trim(struct sample_queue *queue);

/* Lets it hold so many of the largest samples besides. */
void sample_queue_enlarge(struct sample_queue *queue, size_t samples);

/* Copies a sample that record_decode gave. False if there is no room. */
bool sample_queue_push(struct sample_queue *queue, const struct sample *whole);

/* The kernel copies on past the top of a thread's stack, for as long as there is memory. This says
 * where the sample's root frame is, so that the thread's later samples are cut off there. */
void sample_queue_note_root(struct sample_queue *queue, const struct sample *sample,
                            uint64_t root_sp);

/* The sample as a push would keep it now. For the thread that notes the roots. */
struct sample sample_queue_cut_at_root(const struct sample_queue *queue, struct sample sample);

/* The oldest sample, which lasts until it is popped; or NULL. */
const struct sample *sample_queue_peek(struct sample_queue *queue);
void sample_queue_pop(struct sample_queue *queue);

size_t sample_queue_bytes(struct sample_queue *queue);

/* Puts the addresses and the stack right after the copy. */
void sample_copy(struct sample *copy, const struct sample *sample);

/* Anonymous memory that core dumps leave out, for munmap. */
void *map_undumped(size_t size);
