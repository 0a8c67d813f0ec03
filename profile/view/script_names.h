/* V8's "JS:*work /app/main.js:2:14" is "work main.js:2" in reports, and so matches across machines
 * and checkouts. Functions that would share such a name keep the folders or the column that tell
 * them apart. */
#pragma once

#include "profile/model/profile.h"
#include "profile/runtimes/names.h"

/* For a name that has a place. It lives as long as the profile. */
const char *shortest_script_name(struct profile *profile, const struct parsed_name *name);

/* Lengthens those of the shortest names that stand for several functions. `base` may be NULL. */
void tell_scripts_apart(struct profile *profile, struct profile *base);
