/* What the table keeps of a jitdump's loads beside their names. */
#pragma once

#include "profile/published/code_table.h"

/* Where the dump holds the symbol's instructions. */
uint64_t jitdump_code_offset(const struct code_symbol *symbol);
