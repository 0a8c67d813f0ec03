/* The frames that a published symbol stands for at an address. */
#pragma once

#include "profile/code/lookup.h"
#include "profile/model/profile.h"

location_id add_generated_location(struct profile *profile, const struct code_match *match,
                                   uint64_t address, bool in_jvm);
