/* Unwinds samples of the test's own process. */
#pragma once

#include <ucontext.h>

#include "profile/unwind/unwind.h"

struct fixture {
    struct process_table *processes;
    struct unwinder *unwinder;
};

/* Its table has no mappings yet. */
struct fixture fixture_new(void);
void fixture_clear(struct fixture *fixture);

/* An empty path is anonymous memory. */
void fixture_map(struct fixture *fixture, const char *path, uint64_t start, uint64_t size,
                 uint64_t offset);
/* Maps the code of the program and of each library that it has now. */
void fixture_map_libraries(struct fixture *fixture);

/* Fills in the sample's process and time if they are 0. The result lasts until the next call. */
const struct call_stack *fixture_unwind(struct fixture *fixture, struct sample sample);

struct registers registers_of(const ucontext_t *context);
