/* Runs the call frame instructions of one function, from an ELF file or from a JIT. */
#pragma once

#include "perfmap/debug/unwind_rules.h"
#include "profile/unwind/row.h"

/* The row at an offset from the function's start. False if the instructions are malformed. */
bool cfi_row_at(const struct unwind_rules *rules, uint64_t offset, struct row *row);
