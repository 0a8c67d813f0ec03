/* What reports call each function. They merge the frames of one name. */
#pragma once

#include "profile/model/profile.h"

struct naming {
    gboolean tiers; /* each tier keeps its symbol, and an inlined copy ends in " [inlined]" */
    gboolean lines; /* a frame ends in ":LINE" */
};

/* Sets each function's name, from its symbol. Call it when both profiles are complete; it may be
 * called again, unless it has added lines. `base` may be NULL. Where the text of one gave no kinds,
 * it gets the other's. */
void name_functions(struct profile *profile, struct profile *base, struct naming naming);
