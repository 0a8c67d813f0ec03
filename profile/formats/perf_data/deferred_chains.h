/* With `perf record --call-graph fp,defer`, a sample in the kernel has a cookie in place of the
 * user's callers. They come in a record of their own, anywhere in the file. */
#pragma once

#include "profile/sampling/events.h"

#define RECORD_DEFERRED_CHAIN 22

struct deferred_chains *deferred_chains_new(void);
void deferred_chains_free(struct deferred_chains *chains);

/* Takes such a record, header first. False if it is malformed. */
bool deferred_chains_add(struct deferred_chains *chains, const uint8_t *bytes);

/* Appends the user's callers to a sample that was decoded into the buffer. */
void deferred_chains_complete(const struct deferred_chains *chains, struct sample *sample,
                              const struct perf_event_attr *attr, struct address_buffer *buffer);
