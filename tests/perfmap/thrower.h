#pragma once

#include "tests/perfmap/code.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Calls `outer`, which calls `inner`, which calls a function that throws. Returns what was caught.
 */
int throw_through(link_fn *outer, link_fn *inner, int thrown);

#ifdef __cplusplus
}
#endif
