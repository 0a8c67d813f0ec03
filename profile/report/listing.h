/* What page/source.js shows of a function: its hot lines, and the instructions of its versions. */
#pragma once

#include "profile/model/profile.h"

/* JSON for `new Listings`, for g_free. It refers to locations by their ids, and holds users' text,
 * "<" included. Its size is bounded: the coldest code and source text are left out. */
char *listings_as_json(const struct profile *profile);
