#pragma once

#include "perfmap/symbol.h"

/* Writes an ELF file that describes the symbols where they are, without their code. */
void pm_gdb_object_write(struct buffer *out, const struct symbol *const *symbols, size_t count);
