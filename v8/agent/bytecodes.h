/* The sizes of V8's bytecodes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

void bytecodes_open(void);

/* With its prefix; 0 if no instruction is known there. */
size_t bytecode_size(const uint8_t *at, const uint8_t *end);
