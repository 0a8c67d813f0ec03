/* Shares the few hardware breakpoints among the sites that take no uprobe. */
#pragma once

#include "cli/process_code.h"
#include "cli/trace/site.h"
#include "profile/code/follow.h"

struct breakpoint_pool {
    pid_t pid;
    GHashTable *sites;   /* the set of sites that have a breakpoint or wait for one */
    GPtrArray *holders;  /* the sites that have one */
    GArray *unconfirmed; /* of struct unconfirmed_hits */
    bool changed;
};

void pool_init(struct breakpoint_pool *pool, pid_t pid);
void pool_clear(struct breakpoint_pool *pool);

/* Adds those of the sites that are still SITE_NEW. */
void pool_add(struct breakpoint_pool *pool, struct process_code *code, GPtrArray *sites);
void pool_remove(struct breakpoint_pool *pool, struct site *site);

/* How many functions need a breakpoint. All versions of one count once. */
unsigned pool_function_count(const struct breakpoint_pool *pool);

/* Moves the breakpoints to where they are needed most. */
void pool_assign(struct breakpoint_pool *pool);

/* A breakpoint counts whatever runs at its address, and we learn late that other code is there. So
 * hits count for a name only after the next update from the process's files shows no such change.
 * Call these before an update, for each load in it, and after it. */
void pool_before_update(struct breakpoint_pool *pool);
void pool_note_load(struct breakpoint_pool *pool, const struct code_symbol *symbol);
void pool_after_update(struct breakpoint_pool *pool, enum update_scope scope, bool succeeded);
