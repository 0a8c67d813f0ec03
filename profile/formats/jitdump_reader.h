/* A jitdump's instructions, lines and unwind rules. The first two are read on demand, so they go
 * with a replaced file. */
#pragma once

#include "perfmap/debug/unwind.h"
#include "profile/formats/code_reader.h"

/* Copies a symbol's instructions from an address on. Returns how many bytes there were. */
size_t jitdump_read_code(const struct code_reader *reader, const struct code_symbol *symbol,
                         uint64_t address, uint8_t *bytes, size_t size);

/* The source file at an address of a symbol, for g_free, and its line; or NULL. */
char *jitdump_read_line(const struct code_reader *reader, const struct code_symbol *symbol,
                        uint64_t address, uint32_t *line);

bool jitdump_unwind_rules(const struct code_symbol *symbol, struct unwind_rules *rules);
