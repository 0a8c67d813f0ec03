/* V8's "JS:*work /app/main.js:2:14" is "work main.js:2" in reports, and so matches across machines
 * and checkouts. Functions that would share such a name keep the folders or the column that tell
 * them apart. */
#pragma once

#include "profile/model/profile.h"

typedef GHashTable ScriptNames;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ScriptNames, g_hash_table_unref)

/* `base` may be NULL. */
ScriptNames *script_names_new(const struct profile *profile, const struct profile *base);

/* For a generated function of either profile, and for g_free. NULL if it has no such place. */
char *script_name(const ScriptNames *names, const char *symbol);
