/* Names the linker's stubs for calls between files, which no symbol table lists. */
#pragma once

#include <libelf.h>

#include "profile/formats/elf/symbol_table.h"

/* Adds "NAME@plt" for each stub, on x86-64 and AArch64. */
void plt_add_symbols(struct symbol_table *table, Elf *elf);
