#include "cli/trace/watches.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "jvmti/agent/receiver_check.h"

#define NONE_FREE "no hardware breakpoint was free"

struct tail {
    struct trace_row *row;
    uint64_t entry;
    uint64_t hits;
    bool doubtful;
    bool awaits_reading; /* the one in progress began too early to speak for it */
};

void watches_init(struct watches *watches, pid_t pid) {
    *watches = (struct watches){
        .pid = pid,
        .sites = g_hash_table_new(NULL, NULL),
        .watched = g_ptr_array_new(),
        .tails = g_array_new(FALSE, FALSE, sizeof(struct tail)),
    };
}

void watches_clear(struct watches *watches) {
    g_hash_table_unref(watches->sites);
    g_ptr_array_unref(watches->watched);
    g_array_unref(watches->tails);
}

static uint64_t entry_of(struct process_code *code, uint64_t address) {
    if (code->followed_format != CODE_FORMAT_JOURNAL)
        return address;
    const struct code_symbol *symbol = process_code_symbol_at(code, address, TIME_LATEST);
    struct source_frame frames[JOURNAL_FRAMES_MAX];
    uint64_t entry = address;
    while (entry - address < RECEIVER_CHECK_MAX && journal_frames_at(symbol, entry, frames) > 1 &&
           strcmp(frames->name, RECEIVER_CHECK_NAME) == 0)
        entry++;
    return entry;
}

static bool is_executable(const GArray *mappings, uint64_t address) {
    for (unsigned i = 0; mappings && i < mappings->len; i++) {
        const struct process_mapping *mapping = &g_array_index(mappings, struct process_mapping, i);
        if (address >= mapping->start && address < mapping->end)
            return mapping->executable;
    }
    return false;
}

void watches_add(struct watches *watches, struct process_code *code, GPtrArray *sites) {
    g_autoptr(GArray) mappings = NULL;
    for (unsigned i = 0; i < sites->len; i++) {
        struct site *site = sites->pdata[i];
        if (site->state != SITE_NEW)
            continue;
        /* V8 lists the bytecode of interpreted functions as if it were code. */
        bool may_be_bytecode = strstr(site->row->symbol, ":~");
        if (may_be_bytecode && !mappings)
            mappings = process_mappings(code->pid, NULL);
        if (may_be_bytecode && !is_executable(mappings, site->address)) {
            site->state = SITE_UNCOUNTABLE;
            site->row->obstacle = "it is bytecode; node needs --interpreted-frames-native-stack";
            continue;
        }
        site->entry = entry_of(code, site->address);
        site->state = SITE_WAITING;
        g_hash_table_add(watches->sites, site);
        watches->changed = true;
    }
}

static void release(struct watches *watches, struct site *site) {
    uint64_t count = MAX(breakpoint_count(site->breakpoint), site->vouched);
    struct tail tail = {site->row, site->entry, count - site->vouched, .awaits_reading = true};
    g_array_append_val(watches->tails, tail);
    g_clear_pointer(&site->breakpoint, breakpoint_free);
    g_ptr_array_remove(watches->watched, site);
    site->row->count += site->vouched;
    site->vouched = site->latest = 0;
    site->state = SITE_WAITING;
    site->uncounted_since = clock_now_ns();
}

void watches_remove(struct watches *watches, struct site *site) {
    if (site->state == SITE_WATCHED)
        release(watches, site);
    watches->changed |= g_hash_table_remove(watches->sites, site);
}

/* Maps each function to its newest site. */
static GHashTable *newest_versions(const struct watches *watches) {
    GHashTable *newest = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter each;
    g_hash_table_iter_init(&each, watches->sites);
    for (struct site *site; g_hash_table_iter_next(&each, (gpointer *)&site, NULL);) {
        const struct site *rival = g_hash_table_lookup(newest, site->function);
        if (!rival || rival->serial < site->serial)
            g_hash_table_replace(newest, site->function, site);
    }
    return newest;
}

unsigned watches_functions(const struct watches *watches) {
    g_autoptr(GHashTable) newest = newest_versions(watches);
    return g_hash_table_size(newest);
}

enum claim {
    CLAIM_OF_WATCHED_FUNCTION,
    CLAIM_OF_OTHER_FUNCTION,
    CLAIM_OF_OLD_VERSION,
};

struct claimant {
    enum claim claim;
    struct site *site;
};

static enum claim claim_of(const struct watches *watches, GHashTable *newest,
                           const struct site *site) {
    if (g_hash_table_lookup(newest, site->function) != site)
        return CLAIM_OF_OLD_VERSION;
    for (unsigned i = 0; i < watches->watched->len; i++)
        if (strcmp(((struct site *)watches->watched->pdata[i])->function, site->function) == 0)
            return CLAIM_OF_WATCHED_FUNCTION;
    return CLAIM_OF_OTHER_FUNCTION;
}

static int strongest_first(gconstpointer a, gconstpointer b) {
    const struct claimant *first = a, *second = b;
    if (first->claim != second->claim)
        return first->claim < second->claim ? -1 : 1;
    return first->site->serial > second->site->serial ? -1 : 1;
}

static const char *obstacle_for(int cause) {
    switch (cause) {
    case ENOSPC:
        return NONE_FREE;
    case ESRCH:
        return "the process had ended";
    case EACCES:
    case EPERM:
        return "hardware breakpoints on it are forbidden; see 'stubscope doctor'";
    case EMFILE:
        return "a breakpoint takes a descriptor for each thread; raise 'ulimit -n'";
    default:
        return "this machine has no hardware breakpoints";
    }
}

static void watch(struct watches *watches, struct site *site) {
    site->breakpoint = breakpoint_set(watches->pid, site->entry);
    if (!site->breakpoint) {
        site->row->obstacle = obstacle_for(errno);
        return;
    }
    watches->may_miss_threads |= breakpoint_may_miss_threads(site->breakpoint);
    g_ptr_array_add(watches->watched, site);
    site_begin_counting(site, SITE_WATCHED, clock_now_ns());
}

void watches_assign(struct watches *watches) {
    if (!watches->changed)
        return;
    watches->changed = false;
    g_autoptr(GHashTable) newest = newest_versions(watches);
    g_autoptr(GArray) claimants = g_array_new(FALSE, FALSE, sizeof(struct claimant));
    GHashTableIter each;
    g_hash_table_iter_init(&each, watches->sites);
    for (struct site *site; g_hash_table_iter_next(&each, (gpointer *)&site, NULL);)
        g_array_append_vals(claimants, &(struct claimant){claim_of(watches, newest, site), site},
                            1);
    g_array_sort(claimants, strongest_first);
    /* From the weakest, so that the losers have let go before the winners ask. */
    for (unsigned i = claimants->len; i-- > 0;) {
        struct site *site = g_array_index(claimants, struct claimant, i).site;
        if (i < BREAKPOINTS_MAX && site->state == SITE_WAITING)
            watch(watches, site);
        if (i >= BREAKPOINTS_MAX && site->state == SITE_WATCHED)
            release(watches, site);
        if (i >= BREAKPOINTS_MAX)
            site->row->obstacle = NONE_FREE;
    }
}

void watches_before_reading(struct watches *watches) {
    for (unsigned i = 0; i < watches->watched->len; i++) {
        struct site *site = watches->watched->pdata[i];
        site->latest = breakpoint_count(site->breakpoint);
    }
    for (unsigned i = 0; i < watches->tails->len; i++)
        g_array_index(watches->tails, struct tail, i).awaits_reading = false;
}

void watches_note_load(struct watches *watches, const struct code_symbol *symbol) {
    for (unsigned i = 0; i < watches->tails->len; i++) {
        struct tail *tail = &g_array_index(watches->tails, struct tail, i);
        tail->doubtful |= tail->entry - symbol->span.address < symbol->span.size &&
                          strcmp(symbol->symbol, tail->row->symbol) != 0;
    }
}

void watches_after_reading(struct watches *watches, bool succeeded) {
    for (unsigned i = 0; succeeded && i < watches->watched->len; i++) {
        struct site *site = watches->watched->pdata[i];
        site->vouched = site->latest;
    }
    for (unsigned i = watches->tails->len; i-- > 0;) {
        const struct tail *tail = &g_array_index(watches->tails, struct tail, i);
        if (tail->awaits_reading)
            continue;
        if (tail->doubtful || !succeeded)
            tail->row->uncertain += tail->hits;
        else
            tail->row->count += tail->hits;
        g_array_remove_index_fast(watches->tails, i);
    }
}
