#pragma once

#include "stubgen/generator.h"

#define ROUTINES_GROUP "StubRoutines"

/* Opens a mark whose flags follow from the way that the routine is called. `entry` may be NULL. */
struct stub_mark stubgen_open_routine(struct masm *a, const char *group, const char *name,
                                      struct stub_shape shape, stub_code *entry);

#define ROUTINE_IN(a, group, name, entry, ...)                                 \
    __attribute__((cleanup(stub_mark_close), unused)) struct stub_mark mark =  \
        stubgen_open_routine(a, group, name, (struct stub_shape){__VA_ARGS__}, \
                             (stub_code *)(entry))
#define ROUTINE(a, ...) ROUTINE_IN(a, ROUTINES_GROUP, __VA_ARGS__)
