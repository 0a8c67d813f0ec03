/* Turns the addresses of samples into a profile's stacks of names. */
#pragma once

#include "profile/samples/record.h"
#include "profile/stacks/profile.h"
#include "profile/symbolizer/symbolizer.h"

struct namer *namer_new(struct symbolizer *symbolizer, struct profile *profile,
                        unsigned depth_limit);

/* `thread` is NULL where the name is unknown; equal names must be one pointer. */
void namer_add(struct namer *namer, const struct sample *sample, const char *thread,
               uint64_t weight);

/* Notes what could not be named and why, and frees the namer. */
void namer_finish(struct namer *namer);
