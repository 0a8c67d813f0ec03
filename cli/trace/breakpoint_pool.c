#include "cli/trace/breakpoint_pool.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "cli/trace/entry_point.h"

#define NONE_FREE "no hardware breakpoint was free"

/* Hits since the last update, of a site that has lost its breakpoint. */
struct unconfirmed_hits {
    struct trace_row *row;
    uint64_t entry;
    uint64_t count;
    bool address_reused;
    bool needs_next_update; /* the current one began before the last of these hits */
};

void pool_init(struct breakpoint_pool *pool, pid_t pid) {
    *pool = (struct breakpoint_pool){
        .pid = pid,
        .sites = g_hash_table_new(NULL, NULL),
        .holders = g_ptr_array_new(),
        .unconfirmed = g_array_new(FALSE, FALSE, sizeof(struct unconfirmed_hits)),
    };
}

void pool_clear(struct breakpoint_pool *pool) {
    g_hash_table_unref(pool->sites);
    g_ptr_array_unref(pool->holders);
    g_array_unref(pool->unconfirmed);
}

void pool_add(struct breakpoint_pool *pool, struct process_code *code, GPtrArray *sites) {
    g_autoptr(GArray) mappings = NULL;
    for (unsigned i = 0; i < sites->len; i++) {
        struct site *site = sites->pdata[i];
        if (site->state != SITE_NEW)
            continue;
        const struct code_symbol *symbol = process_code_symbol_at(code, site->address, TIME_LATEST);
        if (is_bytecode(code, symbol, &mappings)) {
            site->state = SITE_BYTECODE;
            continue;
        }
        site->row->has_machine_code = true;
        site->entry = entry_point_of(code, symbol);
        site->state = SITE_WAITING;
        g_hash_table_add(pool->sites, site);
        pool->changed = true;
    }
}

static void release(struct breakpoint_pool *pool, struct site *site) {
    uint64_t count = MAX(breakpoint_count(site->breakpoint), site->confirmed);
    struct unconfirmed_hits hits = {site->row, site->entry, count - site->confirmed,
                                    .needs_next_update = true};
    g_array_append_val(pool->unconfirmed, hits);
    g_clear_pointer(&site->breakpoint, breakpoint_free);
    g_ptr_array_remove(pool->holders, site);
    site->row->count += site->confirmed;
    site->confirmed = site->confirmed_at_search = site->latest = 0;
    site->state = SITE_WAITING;
    site->uncounted_since = clock_now_ns();
}

void pool_remove(struct breakpoint_pool *pool, struct site *site) {
    if (site->state == SITE_HAS_BREAKPOINT)
        release(pool, site);
    pool->changed |= g_hash_table_remove(pool->sites, site);
}

/* Maps each function to its newest site. */
static GHashTable *newest_versions(const struct breakpoint_pool *pool) {
    GHashTable *newest = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter each;
    g_hash_table_iter_init(&each, pool->sites);
    for (struct site *site; g_hash_table_iter_next(&each, (gpointer *)&site, NULL);) {
        const struct site *other = g_hash_table_lookup(newest, site->function);
        if (!other || other->serial < site->serial)
            g_hash_table_replace(newest, site->function, site);
    }
    return newest;
}

unsigned pool_function_count(const struct breakpoint_pool *pool) {
    g_autoptr(GHashTable) newest = newest_versions(pool);
    return g_hash_table_size(newest);
}

enum priority {
    PRIORITY_COUNTED_FUNCTION,
    PRIORITY_OTHER_FUNCTION,
    PRIORITY_OLD_VERSION,
};

struct candidate {
    enum priority priority;
    struct site *site;
};

static enum priority priority_of(const struct breakpoint_pool *pool, GHashTable *newest,
                                 const struct site *site) {
    if (g_hash_table_lookup(newest, site->function) != site)
        return PRIORITY_OLD_VERSION;
    for (unsigned i = 0; i < pool->holders->len; i++)
        if (strcmp(((struct site *)pool->holders->pdata[i])->function, site->function) == 0)
            return PRIORITY_COUNTED_FUNCTION;
    return PRIORITY_OTHER_FUNCTION;
}

static int by_priority(gconstpointer a, gconstpointer b) {
    const struct candidate *first = a, *second = b;
    if (first->priority != second->priority)
        return first->priority < second->priority ? -1 : 1;
    return first->site->serial > second->site->serial ? -1 : 1;
}

static const char *reason_for(int cause) {
    switch (cause) {
    case ENOSPC:
        return NONE_FREE;
    case ESRCH:
        return "the process had ended";
    case EACCES:
    case EPERM:
        return "you may not set hardware breakpoints in this process; see 'stubscope doctor'";
    case EMFILE:
        return "a breakpoint takes a descriptor for each thread; raise 'ulimit -n'";
    default:
        return "this machine has no hardware breakpoints";
    }
}

static void set_breakpoint(struct breakpoint_pool *pool, struct site *site) {
    site->breakpoint = breakpoint_set(pool->pid, site->entry);
    if (!site->breakpoint) {
        site->row->reason = reason_for(errno);
        return;
    }
    if (site->breakpoint->may_miss_threads)
        site->row->missing = "threads that began while its breakpoint was being set may lack it";
    g_ptr_array_add(pool->holders, site);
    site_begin_counting(site, SITE_HAS_BREAKPOINT, clock_now_ns());
}

void pool_assign(struct breakpoint_pool *pool) {
    if (!pool->changed)
        return;
    pool->changed = false;
    g_autoptr(GHashTable) newest = newest_versions(pool);
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    GHashTableIter each;
    g_hash_table_iter_init(&each, pool->sites);
    for (struct site *site; g_hash_table_iter_next(&each, (gpointer *)&site, NULL);)
        g_array_append_vals(candidates, &(struct candidate){priority_of(pool, newest, site), site},
                            1);
    g_array_sort(candidates, by_priority);
    /* Lowest priority first, so that breakpoints are freed before they are needed. */
    for (unsigned i = candidates->len; i-- > 0;) {
        struct site *site = g_array_index(candidates, struct candidate, i).site;
        if (i < BREAKPOINTS_MAX && site->state == SITE_WAITING)
            set_breakpoint(pool, site);
        if (i >= BREAKPOINTS_MAX && site->state == SITE_HAS_BREAKPOINT)
            release(pool, site);
        if (i >= BREAKPOINTS_MAX)
            site->row->reason = NONE_FREE;
    }
}

void pool_before_update(struct breakpoint_pool *pool) {
    for (unsigned i = 0; i < pool->holders->len; i++) {
        struct site *site = pool->holders->pdata[i];
        site->latest = breakpoint_count(site->breakpoint);
    }
    for (unsigned i = 0; i < pool->unconfirmed->len; i++)
        g_array_index(pool->unconfirmed, struct unconfirmed_hits, i).needs_next_update = false;
}

void pool_note_load(struct breakpoint_pool *pool, const struct code_symbol *symbol) {
    for (unsigned i = 0; i < pool->unconfirmed->len; i++) {
        struct unconfirmed_hits *hits =
            &g_array_index(pool->unconfirmed, struct unconfirmed_hits, i);
        hits->address_reused |= hits->entry - symbol->span.address < symbol->span.size &&
                                strcmp(symbol->symbol, hits->row->symbol) != 0;
    }
}

void pool_after_update(struct breakpoint_pool *pool, enum update_scope scope, bool succeeded) {
    for (unsigned i = 0; succeeded && i < pool->holders->len; i++) {
        struct site *site = pool->holders->pdata[i];
        site->confirmed = site->latest;
        if (scope == UPDATE_AND_SEARCH)
            site->confirmed_at_search = site->latest;
    }
    for (unsigned i = pool->unconfirmed->len; i-- > 0;) {
        const struct unconfirmed_hits *hits =
            &g_array_index(pool->unconfirmed, struct unconfirmed_hits, i);
        if (hits->needs_next_update)
            continue;
        if (hits->address_reused || !succeeded)
            hits->row->uncertain += hits->count;
        else
            hits->row->count += hits->count;
        g_array_remove_index_fast(pool->unconfirmed, i);
    }
}
