/* The store of a symbolizer's answers, each kept once. */
#pragma once

#include "profile/symbolizer/symbolizer.h"

struct locations;

struct locations *locations_new(void);
void locations_free(struct locations *locations);

/* A copy that lives as long as the store. NULL stays NULL. */
const char *locations_keep(struct locations *locations, const char *text);

/* These keep the pointers that they are given. */
const struct location *location_named(struct locations *locations, const char *file,
                                      const struct frame *frames, size_t count);
const struct location *location_unnamed(struct locations *locations, const char *file,
                                        enum doubt doubt, const char *name);
const struct location *location_ambiguous(struct locations *locations, const char *file,
                                          enum doubt doubt, const char *one, const char *other);

/* A cache for hot addresses. `owner` is any object that, with the address, settles the answer. */
const struct location *locations_recall(const struct locations *locations, const void *owner,
                                        uint64_t address);
const struct location *locations_remember(struct locations *locations, const void *owner,
                                          uint64_t address, const struct location *location);
