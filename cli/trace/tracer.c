#include "cli/trace/tracer.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "cli/trace/names.h"
#include "cli/trace/uprobes.h"
#include "cli/trace/watches.h"
#include "profile/code/follow.h"

#define SEARCH_INTERVAL_NS 200000000

struct tracer {
    GArray *patterns; /* of struct pattern */
    struct process_code *code;
    uint64_t next_search_ns; /* when it looks for new files again */
    uint64_t read_ns;        /* all that was in the files at this time has been heard */
    struct uprobes uprobes;
    struct watches watches;
    GStringChunk *names;
    GHashTable *rows;     /* by symbol */
    GHashTable *sites;    /* by address */
    GHashTable *arrivals; /* the set of new sites */
    uint64_t serial;
    uint64_t start_ns; /* 0 until counting begins */
    uint64_t stop_ns;  /* 0 until it ends */
};

static void free_site(gpointer data) {
    struct site *site = data;
    g_free(site->function);
    g_free(site);
}

static struct trace_row *row_for(struct tracer *tracer, const char *symbol) {
    struct trace_row *row = g_hash_table_lookup(tracer->rows, symbol);
    if (!row) {
        row = g_new0(struct trace_row, 1);
        row->symbol = g_string_chunk_insert(tracer->names, symbol);
        g_hash_table_insert(tracer->rows, (gpointer)row->symbol, row);
    }
    return row;
}

static void add_site(struct tracer *tracer, const struct code_symbol *symbol, uint64_t since) {
    struct site *site = g_new(struct site, 1);
    *site = (struct site){
        .address = symbol->span.address,
        .serial = ++tracer->serial,
        .row = row_for(tracer, symbol->symbol),
        .function = function_of(symbol->symbol),
        .in_image = symbol->image != 0,
        .uncounted_since = since,
    };
    g_hash_table_add(tracer->sites, site);
    g_hash_table_add(tracer->arrivals, site);
}

/* Adds what a live site has to say. */
static void add_site_to_row(const struct tracer *tracer, const struct site *site,
                            struct trace_row *row, uint64_t until) {
    if (site->state == SITE_PROBED)
        uprobes_add_counts(&tracer->uprobes, site, row);
    else if (site->state != SITE_WATCHED)
        row->uncounted_ns += site_uncounted_ns(site, until);
}

static void end_site(struct tracer *tracer, struct site *site, uint64_t time) {
    add_site_to_row(tracer, site, site->row, time);
    if (site->state == SITE_PROBED)
        entry_counters_remove(tracer->uprobes.counters, &site->probe);
    if (site->state == SITE_NEW && !site->row->obstacle)
        site->row->obstacle = "it was retired before trace had heard of it";
    watches_remove(&tracer->watches, site);
    g_hash_table_remove(tracer->arrivals, site);
    g_hash_table_remove(tracer->sites, site);
}

/* On-stack replacement enters a method in the middle of a loop, and no call ever does. */
static bool is_wanted(struct tracer *tracer, const struct code_symbol *symbol) {
    return !g_str_has_suffix(symbol->symbol, ", OSR]") && patterns_match(tracer->patterns, symbol);
}

static void hear(enum code_event event, const struct code_symbol *symbol, void *context) {
    struct tracer *tracer = context;
    if (event == CODE_LOADED)
        watches_note_load(&tracer->watches, symbol);
    if (tracer->stop_ns)
        return;
    /* Without stamps, it happened at some time since the last reading. */
    bool timed =
        code_source_is_timed(process_code_newest(tracer->code, tracer->code->followed_format));
    uint64_t last_reading = tracer->read_ns;
    struct site *site = g_hash_table_lookup(tracer->sites, &symbol->span.address);
    if (event == CODE_LOADED && is_wanted(tracer, symbol)) {
        add_site(tracer, symbol, timed ? MAX(symbol->span.since, tracer->start_ns) : last_reading);
    } else if (event == CODE_RETIRED && site) {
        uint64_t now = clock_now_ns();
        end_site(tracer, site, timed ? MIN(symbol->span.until, now) : now);
    } else if (event == CODE_AMENDED && site && site->in_image != (symbol->image != 0)) {
        site->in_image = !site->in_image;
        if (site->state == SITE_NEW)
            return;
        uint64_t since = site->state == SITE_PROBED ? last_reading : clock_now_ns();
        end_site(tracer, site, since);
        add_site(tracer, symbol, since);
    }
}

static bool update_code(struct tracer *tracer, GError **error) {
    uint64_t now = clock_now_ns();
    bool search_is_due = now >= tracer->next_search_ns;
    if (search_is_due)
        tracer->next_search_ns = now + SEARCH_INTERVAL_NS;
    if (!process_code_update(tracer->code, search_is_due ? UPDATE_AND_SEARCH : UPDATE_KNOWN_FILES,
                             error))
        return false;
    const struct code_source *stopped = process_code_stopped_journal(tracer->code);
    if (stopped)
        return fail_with(error, ERROR_SYSTEM,
                         "%s has stopped, as on a full disk, so its names no longer hold",
                         stopped->path);
    process_code_forget(tracer->code, TIME_LATEST, FORGET_ALL);
    tracer->read_ns = now;
    return true;
}

static bool read_files(struct tracer *tracer, GError **error) {
    watches_before_reading(&tracer->watches);
    bool succeeded = update_code(tracer, error);
    watches_after_reading(&tracer->watches, succeeded);
    return succeeded;
}

static void place_arrivals(struct tracer *tracer) {
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, tracer->arrivals);
    for (gpointer site; g_hash_table_iter_next(&each, &site, NULL);)
        g_ptr_array_add(sites, site);
    g_hash_table_remove_all(tracer->arrivals);
    uprobes_attach(&tracer->uprobes, tracer->code, sites);
    watches_add(&tracer->watches, tracer->code, sites);
}

/* Each becomes a new site, which will get a breakpoint if there is one. */
static void replace_probed_sites(struct tracer *tracer, uint64_t since) {
    g_autoptr(GList) sites = g_hash_table_get_keys(tracer->sites);
    for (const GList *each = sites; each; each = each->next) {
        struct site *site = each->data;
        if (site->state != SITE_PROBED)
            continue;
        const struct code_symbol *symbol =
            process_code_symbol_at(tracer->code, site->address, TIME_LATEST);
        end_site(tracer, site, since);
        add_site(tracer, symbol, since);
    }
}

bool tracer_follow(struct tracer *tracer, bool is_last, GError **error) {
    uint64_t last_reading = tracer->read_ns;
    if (is_last)
        tracer->next_search_ns = 0;
    if (!read_files(tracer, error))
        return false;
    if (uprobes_have_just_lapsed(&tracer->uprobes, tracer->code->pid))
        replace_probed_sites(tracer, last_reading);
    place_arrivals(tracer);
    watches_assign(&tracer->watches);
    return true;
}

static int oldest_first(gconstpointer a, gconstpointer b) {
    const struct code_symbol *first = *(const struct code_symbol *const *)a;
    const struct code_symbol *second = *(const struct code_symbol *const *)b;
    return (first->span.since > second->span.since) - (first->span.since < second->span.since);
}

static void add_live_sites(struct tracer *tracer) {
    struct process_code *code = tracer->code;
    g_autoptr(GPtrArray) symbols = g_ptr_array_new();
    for (const struct code_symbol *symbol = process_code_next(code, NULL); symbol;
         symbol = process_code_next(code, symbol))
        if (is_wanted(tracer, symbol))
            g_ptr_array_add(symbols, (gpointer)symbol);
    g_ptr_array_sort(symbols, oldest_first);
    for (unsigned i = 0; i < symbols->len; i++)
        add_site(tracer, symbols->pdata[i], 0);
}

/* Counting an arbitrary four, and nothing else, would look like an answer. */
static bool check_limit(const struct tracer *tracer, bool hotspot, GError **error) {
    unsigned functions = watches_functions(&tracer->watches);
    if (functions <= BREAKPOINTS_MAX ||
        g_hash_table_size(tracer->watches.sites) < g_hash_table_size(tracer->sites))
        return true;
    fail_with(error, ERROR_LIMIT,
              "%u of the matching functions take no uprobe, and there are %d hardware "
              "breakpoints; name fewer%s",
              functions, BREAKPOINTS_MAX,
              hotspot && !tracer->uprobes.counters && !tracer->uprobes.load_error
                  ? ", or add --probes for the JVM's stubs and bytecodes"
                  : "");
    return false;
}

struct tracer *tracer_start(const struct trace_options *options, GError **error) {
    g_autoptr(Tracer) tracer = g_new(struct tracer, 1);
    *tracer = (struct tracer){
        .patterns = patterns_compile(options->patterns),
        .uprobes = {.latency = options->latency},
        .names = g_string_chunk_new(4096),
        .rows = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
        .sites = g_hash_table_new_full(g_int64_hash, g_int64_equal, free_site, NULL),
        .arrivals = g_hash_table_new(NULL, NULL),
    };
    watches_init(&tracer->watches, options->pid);
    tracer->code = process_code_open(options->pid, error);
    if (!tracer->code)
        return NULL;
    tracer->next_search_ns = clock_now_ns() + SEARCH_INTERVAL_NS;
    if (!read_files(tracer, error))
        return NULL;
    tracer->code->listener = hear;
    tracer->code->listener_context = tracer;
    add_live_sites(tracer);
    place_arrivals(tracer);
    if (!check_limit(tracer, options->hotspot, error))
        return NULL;
    watches_assign(&tracer->watches);

    tracer->start_ns = clock_now_ns();
    g_autoptr(GList) sites = g_hash_table_get_keys(tracer->sites);
    for (const GList *each = sites; each; each = each->next)
        ((struct site *)each->data)->uncounted_since = tracer->start_ns;
    return g_steal_pointer(&tracer);
}

void tracer_stop(struct tracer *tracer) {
    uint64_t now = clock_now_ns();
    g_autoptr(GList) sites = g_hash_table_get_keys(tracer->sites);
    for (const GList *each = sites; each; each = each->next)
        end_site(tracer, each->data, now);
    tracer->stop_ns = now;
    if (tracer->watches.tails->len)
        read_files(tracer, NULL);
}

void tracer_free(struct tracer *tracer) {
    tracer_stop(tracer);
    g_clear_pointer(&tracer->uprobes.counters, entry_counters_unload);
    watches_clear(&tracer->watches);
    g_clear_pointer(&tracer->code, process_code_free);
    g_hash_table_unref(tracer->arrivals);
    g_hash_table_unref(tracer->sites);
    g_hash_table_unref(tracer->rows);
    g_string_chunk_free(tracer->names);
    g_array_unref(tracer->patterns);
    g_free(tracer);
}

static int highest_first(gconstpointer a, gconstpointer b) {
    const struct trace_row *first = a, *second = b;
    if (first->count != second->count)
        return first->count > second->count ? -1 : 1;
    return (!first->means - !second->means) ?: strcmp(first->symbol, second->symbol);
}

GArray *tracer_rows(const struct tracer *tracer) {
    unsigned count = g_hash_table_size(tracer->rows);
    GArray *rows = g_array_sized_new(FALSE, FALSE, sizeof(struct trace_row), count);
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, tracer->rows);
    for (gpointer row; g_hash_table_iter_next(&each, NULL, &row);) {
        g_array_append_vals(rows, row, 1);
        g_hash_table_insert(copies, row, &g_array_index(rows, struct trace_row, rows->len - 1));
    }
    uint64_t now = clock_now_ns();
    g_hash_table_iter_init(&each, tracer->sites);
    for (struct site *site; g_hash_table_iter_next(&each, (gpointer *)&site, NULL);) {
        struct trace_row *copy = g_hash_table_lookup(copies, site->row);
        add_site_to_row(tracer, site, copy, now);
        copy->count += site->vouched;
    }
    /* Versions of one name can go uncounted side by side. */
    uint64_t elapsed = (tracer->stop_ns ?: now) - tracer->start_ns;
    for (unsigned i = 0; i < rows->len; i++) {
        struct trace_row *row = &g_array_index(rows, struct trace_row, i);
        row->uncounted_ns = MIN(row->uncounted_ns, elapsed);
    }
    g_array_sort(rows, highest_first);
    return rows;
}

bool tracer_has_matched(const struct tracer *tracer, size_t pattern) {
    return g_array_index(tracer->patterns, struct pattern, pattern).has_matched;
}

bool tracer_may_miss_threads(const struct tracer *tracer) {
    return tracer->watches.may_miss_threads;
}
