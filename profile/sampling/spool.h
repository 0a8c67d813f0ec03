/* Samples that wait until they can be named, in bounded memory: the rest go to a temporary file. */
#pragma once

#include <glib.h>

#include "profile/sampling/events.h"

struct spool *spool_new(void);
void spool_free(struct spool *spool);

/* Only the first failure sets the error. The samples added before it can still be read. */
bool spool_add(struct spool *spool, const struct sample *sample, GError **error);

/* Gives the samples back in the order added, once. Each lasts until the next call. NULL at the end,
 * or with an error. */
const struct sample *spool_next(struct spool *spool, GError **error);
/* Has the next call give the last sample again. */
void spool_put_back(struct spool *spool);
