/* Unwound samples that wait until they can be named, in bounded memory: the rest go to a temporary
 * file. They have frames alone, and none of a stack's other bytes. */
#pragma once

#include "profile/symbols/stack_builder.h"

struct spool *spool_new(void);
void spool_free(struct spool *spool);

/* Only the first failure sets the error. The samples added before it can still be read. */
bool spool_add(struct spool *spool, const struct unwound_sample *sample, GError **error);

/* The time of the earliest sample that was added; TIME_NEVER for none, or for NULL. */
uint64_t spool_earliest(const struct spool *spool);

/* Gives the samples back in the order added, once. Each lasts until the next call. NULL at the end,
 * or with an error. */
const struct unwound_sample *spool_next(struct spool *spool, GError **error);
/* Has the next call give the last sample again. */
void spool_put_back(struct spool *spool);
