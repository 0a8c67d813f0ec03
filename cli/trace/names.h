/* Which symbols a pattern means, and which of them are versions of one function. */
#pragma once

#include <stdbool.h>

#include "profile/model/code_table.h"

/* The symbol without what changes on recompilation: HotSpot's tier, V8's mark. For g_free. */
char *function_of(const char *symbol);

struct pattern {
    char *glob; /* for fnmatch */
    bool has_matched;
};

/* An array of struct pattern. Only * and ? are wildcards, as brackets are common in names. */
GArray *patterns_compile(char **texts);

/* The group, the tier and V8's place in the source may each be left out. Marks each pattern
 * that matches. */
bool patterns_match(GArray *patterns, const struct code_symbol *symbol);
