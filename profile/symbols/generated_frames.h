/* The frames that a published symbol stands for at an address. */
#pragma once

#include "profile/code/lookup.h"
#include "profile/symbols/versions.h"

/* Of the symbol itself, whatever is inlined into it. */
enum frame_kind generated_kind(const struct code_source *source, const struct code_symbol *symbol,
                               bool in_jvm);
function_id add_generated_function(struct profile *profile, const struct code_source *source,
                                   const struct code_symbol *symbol, bool in_jvm);

location_id add_generated_location(struct profile *profile, struct versions *versions,
                                   const struct code_match *match, uint64_t address, bool in_jvm);
