/* Each traced method's number, and the table that its helpers count in. The caller holds the
 * tracers' lock. */
#pragma once

#include <stdbool.h>

#include "jvmti/method_protocol.h"

#define NO_SLOT (-1)

struct method_slot {
    char *name;
    uint32_t tracers; /* a bit for each that has been told of it */
    int64_t slow_ns;  /* Java reads it; longer calls are reported */
};

extern struct method_slot method_slots[METHOD_SLOTS];

/* Gives NO_SLOT if it has none. */
int32_t slot_find(const char *name);
/* Gives NO_SLOT once all are taken. */
int32_t slot_take(const char *name);

/* Its address never changes, as an old frame of a restored method may count at any time. */
extern struct method_table *method_table;

/* Puts an empty table in place of the last, and gives its descriptor or -1. */
int method_table_renew(void);
