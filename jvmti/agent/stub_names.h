/* One name for a stub or a codelet on every JDK, though HotSpot keeps renaming them. */
#pragma once

#include <stdbool.h>

/* A list of strings that ends in NULL. */
#define PATTERNS(...) ((const char *const[]){__VA_ARGS__, NULL})

#define STUB_NAME_SIZE 128

/* "Stub Generator dsin_stub" and "libmSin" both give "dsin". The result needs no quoting. */
void format_stub(char out[STUB_NAME_SIZE], const char *hotspot_name);

/* A `*` in a pattern stands for any text. The list ends with NULL. */
bool matches_any(const char *name, const char *const *patterns);
