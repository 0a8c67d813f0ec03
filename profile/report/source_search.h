/* Finds the source file behind a name that a profile holds. Any process can publish any name, so
 * this also decides which files a report may quote. */
#pragma once

#include "profile/model/profile.h"

struct source_search;

struct source_search *source_search_new(const struct profile *profile);
void source_search_free(struct source_search *search);

struct found_source {
    char *text; /* for g_free; NULL if there is none to quote */
    size_t size;
    bool changed; /* it is newer than the code that ran, or has another digest */
};

/* `file` is that of one of the location's frames. */
struct found_source source_search_read(struct source_search *search,
                                       const struct location *location, const char *file);

/* For a stored profile, by which the same text is known later. 0 if no folder has that text. */
uint64_t source_search_digest(const struct source_search *search, const struct location *location,
                              const char *file);
