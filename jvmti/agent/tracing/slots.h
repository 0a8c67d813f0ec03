/* Each traced method's number, and the table that its helpers count in. The caller holds the
 * tracers' lock. */
#pragma once

#include <stdbool.h>

#include "jvmti/method_protocol.h"

#define NO_SLOT (-1)

struct method_slot {
    char *name;
    uint32_t tracers; /* a bit for each that has been told of it */
    /* Java reads these two. */
    int64_t slow_ns;            /* longer calls are reported */
    struct method_times *times; /* of the first stripe, once it has been timed */
};

extern struct method_slot method_slots[METHOD_SLOTS];

/* Gives NO_SLOT if it has none. */
int32_t slot_find(const char *name);
/* Gives NO_SLOT once all are taken. */
int32_t slot_take(const char *name);

/* It lacks its blocks. No part of it moves or is unmapped, as an old frame of a restored method may
 * count at any time. */
extern struct method_table *method_table;

/* Gives the descriptor of the table that clients share, which is empty if none was open, or -1. */
int method_table_open(void);
/* Frees its memory, once no client has it mapped. */
void method_table_close(void);

/* Maps the slot's times, if that is possible, and gives their block. */
const struct time_block *slot_map_times(int32_t slot);
