/* Follows the code that a running process registers with gdb, by reading its memory again and
 * again in a thread of its own. The process is neither stopped nor changed.
 *
 * A symbol lives from the end of the first read that found its object to the start of the last. */
#pragma once

#include <sys/types.h>

#include "profile/model/code_table.h"

struct gdb_list *gdb_list_new(pid_t pid);
void gdb_list_free(struct gdb_list *list);

/* The address of one more __jit_debug_descriptor. */
void gdb_list_add_descriptor(struct gdb_list *list, uint64_t address);
/* An array of uint64_t. */
const GArray *gdb_list_descriptors(const struct gdb_list *list);

/* Starts the thread, or hastens it. */
void gdb_list_watch(struct gdb_list *list, uint64_t sample_period);
/* Has the thread, if there is one, read often again, since the process may have new code. */
void gdb_list_hasten(struct gdb_list *list);
/* For a process that has ended. It does not wait. */
void gdb_list_stop(struct gdb_list *list);

struct gdb_list_state {
    uint64_t confirmed; /* the table's live symbols were still there at this time */
    bool had_code;
    bool forbidden;     /* we may not read the process's memory */
    const char *damage; /* what was left out and why, or NULL */
};

/* Each applies the changes that were found to the table, which must always be the same. */

/* Reads the list first, unless it was stopped. */
struct gdb_list_state gdb_list_read(struct gdb_list *list, struct code_table *table);
/* Does nothing while the thread is reading. */
void gdb_list_collect(struct gdb_list *list, struct code_table *table,
                      struct gdb_list_state *state);
