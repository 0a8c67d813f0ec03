/* Shares the few hardware breakpoints among the sites that take no uprobe. */
#pragma once

#include "cli/process_code.h"
#include "cli/trace/site.h"

struct watches {
    pid_t pid;
    GHashTable *sites; /* the set of those that are waiting or watched */
    GPtrArray *watched;
    GArray *tails; /* the last hits of sites that have just lost their breakpoint */
    bool changed;
    bool may_miss_threads;
};

void watches_init(struct watches *watches, pid_t pid);
void watches_clear(struct watches *watches);

/* Of an array of struct site *, takes on those that are still new. */
void watches_add(struct watches *watches, struct process_code *code, GPtrArray *sites);
void watches_remove(struct watches *watches, struct site *site);

/* How many functions, in whatever versions, want a breakpoint. */
unsigned watches_functions(const struct watches *watches);

/* Moves the breakpoints to where they are needed most. */
void watches_assign(struct watches *watches);

/*
 * A breakpoint counts whatever runs at its address, and we hear late that other code has come
 * there. So each reading of the process's files is framed by the first and the last of these, and
 * hits count for a name only once a later reading has shown no such change.
 */
void watches_before_reading(struct watches *watches);
void watches_note_load(struct watches *watches, const struct code_symbol *symbol);
void watches_after_reading(struct watches *watches, bool succeeded);
