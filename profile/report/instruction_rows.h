/* The disassembly that a listing shows of each version. */
#pragma once

#include "profile/model/code_version.h"

struct instruction_rows {
    const struct code_version *version;
    GArray *sampled; /* of uint32_t: offsets in it */
    bool whole;      /* or else only what is near a sample */

    GString *text; /* "OFFSET SIZE TEXT\\n"..., as in a JSON string; NULL without code or room */
    size_t count;
};

/* Fills in `text` and `count` from the first on, until there are `most` rows in all. */
void disassemble_versions(struct instruction_rows *versions, size_t count, size_t most);
