/* Names an inlined function as its out-of-line copy would be named. */
#pragma once

#include "profile/formats/elf/debug_unit.h"
#include "profile/formats/elf/elf_symbols.h"

/* For g_free; NULL if it has no name, or is no real call. `root` is the unit's entry. */
char *name_of_scope(const struct debug_unit *unit, Dwarf_Die *root, const struct scope *scope,
                    struct elf_symbols *symbols);
