/* Line tables as DWARF 4, one compilation unit a symbol, for the image and for gdb. */
#pragma once

#include "perfmap/symbol.h"

enum {
    DWARF_ABBREV_SIZE = 14
};
extern const uint8_t pm_dwarf_abbrev[DWARF_ABBREV_SIZE];

/* Adds the symbol's unit, if it has lines. `lines` will lie `lines_offset` into .debug_line. */
void pm_dwarf_add_unit(struct buffer *info, struct buffer *lines, size_t lines_offset,
                       const struct symbol *symbol, uint64_t address, bool with_calls);
/* pm_dwarf_abbrev, and those of units `with_calls`, which take a SYMBOL_FROM_ELF. */
void pm_dwarf_add_abbreviations(struct buffer *out);
