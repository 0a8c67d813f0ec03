/* The DWARF expressions of unwind tables. */
#pragma once

#include "profile/unwind/row.h"

/* *value is first the top of the expression's stack. */
enum step expression_evaluate(const uint8_t *bytes, size_t size, const struct frame_state *frame,
                              struct stack_copy *copy, uint64_t *value);
