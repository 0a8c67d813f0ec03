/* Finds where a program or a library keeps the list of code that it registers with gdb. */
#pragma once

#include <stdint.h>

#define JIT_DESCRIPTOR "__jit_debug_descriptor"

/* The linked address of that symbol, or 0. The descriptor stays the caller's. */
uint64_t jit_descriptor_find(int fd);
