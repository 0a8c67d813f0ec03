/* Which symbols a pattern means, and which of them are versions of one function. */
#pragma once

#include <stdbool.h>

#include "profile/published/code_table.h"

/* The symbol without what changes on recompilation: HotSpot's tier, V8's mark. For g_free. */
char *function_of(const char *symbol);

/* For fnmatch. Only * and ? are wildcards, as brackets are common in names. For g_strfreev. */
char **patterns_compile(char **patterns);

/* The group, the tier and V8's place in the source may each be left out. */
bool patterns_match(char **compiled, const struct code_symbol *symbol);
