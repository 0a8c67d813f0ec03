#include "cli/trace/tracer.h"

#include <string.h>
#include <stubscope/perfmap.h>

#include "base/clock.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/trace/breakpoint_pool.h"
#include "cli/trace/entry_point.h"
#include "cli/trace/uprobes.h"
#include "jvmti/attach/attach.h"
#include "profile/code/follow.h"
#include "profile/runtimes/names.h"
#include "profile/symbols/pattern.h"

#define SEARCH_INTERVAL_NS 200000000

struct traced_pattern {
    const char *text;
    struct pattern *pattern;
    bool has_matched, has_matched_method;
};

struct tracer {
    struct traced_pattern *patterns;
    size_t pattern_count;
    struct process_code *code;
    uint64_t next_search_ns; /* when it looks for new files again */
    uint64_t read_ns;        /* the files have been read up to this time */
    guint known_files;       /* before the current update */
    struct uprobes uprobes;
    struct breakpoint_pool pool;
    GStringChunk *names;
    GHashTable *rows;      /* by symbol */
    GHashTable *sites;     /* by address */
    GHashTable *new_sites; /* a set */
    GHashTable *inlined;   /* a set of names; empty for a JVM, whose methods may all be inlined */
    bool hotspot;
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
    struct trace_row *row = site->row;
    row->not_called = row->not_called ?: why_not_called(row->symbol);
    if (row->live_sites++ && !row->not_called)
        row->not_called = why_namesakes_differ(tracer->code, row->symbol);
    if (row->not_called)
        site->state = SITE_UNCOUNTABLE;
    else
        g_hash_table_add(tracer->new_sites, site);
}

/* Adds a live site's uprobe counts or uncounted time. */
static void add_site_to_row(const struct tracer *tracer, const struct site *site,
                            struct trace_row *row, uint64_t until) {
    if (site->state == SITE_BYTECODE && row->has_machine_code)
        return;
    if (site->state == SITE_BYTECODE)
        row->reason = IS_BYTECODE;
    if (site->state == SITE_HAS_UPROBE)
        uprobes_add_counts(&tracer->uprobes, site, row);
    else if (site->state != SITE_HAS_BREAKPOINT)
        row->uncounted_ns += site_uncounted_ns(site, until);
}

static void end_site(struct tracer *tracer, struct site *site, uint64_t time) {
    add_site_to_row(tracer, site, site->row, time);
    if (site->state == SITE_HAS_UPROBE)
        entry_counters_remove(tracer->uprobes.counters, &site->probe);
    if (site->state == SITE_NEW && !site->row->reason)
        site->row->reason = "it was retired before trace saw it";
    site->row->live_sites--;
    pool_remove(&tracer->pool, site);
    g_hash_table_remove(tracer->new_sites, site);
    g_hash_table_remove(tracer->sites, site);
}

/* No call enters an OSR version, so only its exact name gives it a row, which says that. */
static bool is_wanted(struct tracer *tracer, const struct code_symbol *symbol) {
    bool wanted = false;
    for (size_t i = 0; i < tracer->pattern_count; i++) {
        struct traced_pattern *traced = &tracer->patterns[i];
        enum match match = pattern_match(traced->pattern, symbol->symbol);
        if (match == MATCH_NONE)
            continue;
        struct parsed_name name = parse_name(symbol->symbol);
        traced->has_matched_method |= name.tier != TIER_UNKNOWN;
        if (match == MATCH_EXACT || !name.is_osr)
            wanted = traced->has_matched = true;
    }
    return wanted;
}

static void on_code_event(enum code_event event, const struct code_symbol *symbol, void *context) {
    struct tracer *tracer = context;
    if (event == CODE_LOADED)
        pool_note_load(&tracer->pool, symbol);
    if (tracer->stop_ns)
        return;
    if (event != CODE_RETIRED && !tracer->hotspot)
        note_inlined(tracer->inlined, symbol);
    /* Without timestamps, we know only that it happened after the last update. */
    const struct code_source *source =
        process_code_newest(tracer->code, tracer->code->followed_format);
    bool timed = source && code_source_is_timed(source);
    uint64_t last_update = tracer->read_ns;
    struct site *site = g_hash_table_lookup(tracer->sites, &symbol->span.address);
    if (event == CODE_LOADED && is_wanted(tracer, symbol)) {
        add_site(tracer, symbol, timed ? MAX(symbol->span.since, tracer->start_ns) : last_update);
    } else if (event == CODE_RETIRED && site) {
        /* Code in a newly found file may have been there ever since the last search. */
        if (tracer->code->sources->len > tracer->known_files)
            site->confirmed = site->confirmed_at_search;
        uint64_t now = clock_now_ns();
        end_site(tracer, site, timed ? MIN(symbol->span.until, now) : now);
    } else if (event == CODE_AMENDED && site && site->in_image != (symbol->image != 0)) {
        site->in_image = !site->in_image;
        if (site->state == SITE_NEW)
            return;
        uint64_t since = site->state == SITE_HAS_UPROBE ? last_update : clock_now_ns();
        end_site(tracer, site, since);
        add_site(tracer, symbol, since);
    }
}

static bool update_code(struct tracer *tracer, enum update_scope scope, GError **error) {
    uint64_t now = clock_now_ns();
    if (scope == UPDATE_AND_SEARCH)
        tracer->next_search_ns = now + SEARCH_INTERVAL_NS;
    tracer->known_files = tracer->code->sources->len;
    if (!process_code_update(tracer->code, scope, error))
        return false;
    const struct code_source *stopped = process_code_stopped_journal(tracer->code);
    if (stopped)
        return fail_with(
            error, ERROR_SYSTEM,
            "%s has stopped, perhaps because the disk is full, so its names are out of date",
            stopped->path);
    process_code_forget(tracer->code, TIME_LATEST, FORGET_ALL);
    tracer->read_ns = now;
    return true;
}

static bool read_files(struct tracer *tracer, GError **error) {
    enum update_scope scope =
        clock_now_ns() >= tracer->next_search_ns ? UPDATE_AND_SEARCH : UPDATE_KNOWN_FILES;
    pool_before_update(&tracer->pool);
    bool succeeded = update_code(tracer, scope, error);
    pool_after_update(&tracer->pool, scope, succeeded);
    return succeeded;
}

static void attach_new_sites(struct tracer *tracer) {
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    GHashTableIter each;
    g_hash_table_iter_init(&each, tracer->new_sites);
    for (struct site *site; g_hash_table_iter_next(&each, (gpointer *)&site, NULL);) {
        const struct code_symbol *symbol =
            process_code_symbol_at(tracer->code, site->address, TIME_LATEST);
        site->row->extra = site->row->extra ?: why_hits_are_added(tracer->code, symbol);
        g_ptr_array_add(sites, site);
    }
    g_hash_table_remove_all(tracer->new_sites);
    uprobes_attach(&tracer->uprobes, tracer->code, sites);
    pool_add(&tracer->pool, tracer->code, sites);
}

/* Turns each site with a uprobe into a new one, which will ask for a breakpoint. */
static void replace_probed_sites(struct tracer *tracer, uint64_t since) {
    g_autoptr(GList) sites = g_hash_table_get_keys(tracer->sites);
    for (const GList *each = sites; each; each = each->next) {
        struct site *site = each->data;
        if (site->state != SITE_HAS_UPROBE)
            continue;
        const struct code_symbol *symbol =
            process_code_symbol_at(tracer->code, site->address, TIME_LATEST);
        end_site(tracer, site, since);
        add_site(tracer, symbol, since);
    }
}

bool tracer_follow(struct tracer *tracer, bool is_last, GError **error) {
    uint64_t last_update = tracer->read_ns;
    if (is_last)
        tracer->next_search_ns = 0;
    if (!read_files(tracer, error))
        return false;
    if (uprobes_have_just_stopped(&tracer->uprobes, tracer->code->pid))
        replace_probed_sites(tracer, last_update);
    attach_new_sites(tracer);
    pool_assign(&tracer->pool);
    return true;
}

static int oldest_first(gconstpointer a, gconstpointer b) {
    const struct code_symbol *first = *(const struct code_symbol *const *)a;
    const struct code_symbol *second = *(const struct code_symbol *const *)b;
    return (first->span.since > second->span.since) - (first->span.since < second->span.since);
}

static void add_patterns(struct tracer *tracer, char **texts) {
    tracer->pattern_count = g_strv_length(texts);
    tracer->patterns = g_new(struct traced_pattern, tracer->pattern_count);
    for (size_t i = 0; i < tracer->pattern_count; i++)
        tracer->patterns[i] = (struct traced_pattern){texts[i], .pattern = pattern_new(texts[i])};
}

static void add_live_sites(struct tracer *tracer) {
    struct process_code *code = tracer->code;
    g_autoptr(GPtrArray) symbols = g_ptr_array_new();
    for (const struct code_symbol *symbol = NULL; (symbol = process_code_next(code, symbol));) {
        if (!tracer->hotspot)
            note_inlined(tracer->inlined, symbol);
        if (is_wanted(tracer, symbol))
            g_ptr_array_add(symbols, (gpointer)symbol);
    }
    g_ptr_array_sort(symbols, oldest_first);
    for (unsigned i = 0; i < symbols->len; i++)
        add_site(tracer, symbols->pdata[i], 0);
}

bool attach_for_trace(pid_t pid, bool probes, GError **error) {
    const struct jvm_attach_options request = {
        .probes = probes, .sinks = JVM_TEMPORARY_SINKS, .temporary = true};
    g_auto(GStrv) messages = jvm_attach(pid, &request, error);
    for (char **message = messages; message && *message; message++)
        notice("%s", *message);
    return messages;
}

/* Timing a JVM's stub takes a uprobe, so its page must move into an image. */
static bool move_stubs_to_time(struct tracer *tracer, GError **error) {
    struct process_code *code = tracer->code;
    bool is_needed = false;
    for (const struct code_symbol *symbol = NULL; (symbol = process_code_next(code, symbol));)
        is_needed |= symbol->flags & PERFMAP_RETURN_PROBE_SAFE && !symbol->image &&
                     is_wanted(tracer, symbol);
    if (!is_needed || !uprobes_load(&tracer->uprobes, code->pid))
        return true;
    return attach_for_trace(code->pid, true, error) && read_files(tracer, error);
}

/* Such a pattern rewrites no class, but whoever gave it may well have meant methods. */
static void advise_on_dotless_patterns(const struct tracer *tracer) {
    for (size_t i = 0; i < tracer->pattern_count; i++) {
        const struct traced_pattern *traced = &tracer->patterns[i];
        const char *text = traced->text;
        if (!strpbrk(text, ".:[") && (traced->has_matched_method || !traced->has_matched))
            notice("'%s' has no dot, so it means only stubs and compiled copies; for exact counts "
                   "of Java methods, write '*.%s' for a method or '%s.*' for a class",
                   text, text, text);
    }
}

static gboolean has_uprobe(G_GNUC_UNUSED gpointer key, gpointer site,
                           G_GNUC_UNUSED gpointer unused) {
    return ((struct site *)site)->state == SITE_HAS_UPROBE;
}

/* Counts of four arbitrary functions, and of nothing else, would pass for a whole result. */
static bool check_limit(const struct tracer *tracer, GError **error) {
    unsigned functions = pool_function_count(&tracer->pool);
    if (functions <= BREAKPOINTS_MAX || g_hash_table_find(tracer->sites, has_uprobe, NULL))
        return true;
    fail_with(error, ERROR_LIMIT,
              "%u of the matching functions take no uprobe, and there are %d hardware "
              "breakpoints; name fewer%s",
              functions, BREAKPOINTS_MAX,
              tracer->hotspot && !tracer->uprobes.counters && !tracer->uprobes.load_error
                  ? ", or add --probes for the JVM's stubs and bytecodes"
                  : "");
    return false;
}

struct tracer *tracer_start(const struct trace_options *options, GError **error) {
    g_autoptr(Tracer) tracer = g_new(struct tracer, 1);
    *tracer = (struct tracer){
        .uprobes = {.latency = options->latency},
        .names = g_string_chunk_new(4096),
        .rows = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
        .sites = g_hash_table_new_full(g_int64_hash, g_int64_equal, free_site, NULL),
        .new_sites = g_hash_table_new(NULL, NULL),
        .inlined = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .hotspot = options->hotspot,
    };
    pool_init(&tracer->pool, options->pid);
    tracer->code = process_code_open(options->pid, error);
    if (!tracer->code)
        return NULL;
    tracer->next_search_ns = clock_now_ns() + SEARCH_INTERVAL_NS;
    add_patterns(tracer, options->patterns);
    if (!read_files(tracer, error) ||
        (options->hotspot && options->latency && !move_stubs_to_time(tracer, error)))
        return NULL;
    tracer->code->listener = on_code_event;
    tracer->code->listener_context = tracer;
    add_live_sites(tracer);
    if (options->hotspot)
        advise_on_dotless_patterns(tracer);
    attach_new_sites(tracer);
    if (!check_limit(tracer, error))
        return NULL;
    pool_assign(&tracer->pool);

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
    if (tracer->pool.unconfirmed->len)
        read_files(tracer, NULL);
}

void tracer_free(struct tracer *tracer) {
    tracer_stop(tracer);
    g_clear_pointer(&tracer->uprobes.counters, entry_counters_unload);
    pool_clear(&tracer->pool);
    g_clear_pointer(&tracer->code, process_code_free);
    g_hash_table_unref(tracer->inlined);
    g_hash_table_unref(tracer->new_sites);
    g_hash_table_unref(tracer->sites);
    g_hash_table_unref(tracer->rows);
    g_string_chunk_free(tracer->names);
    for (size_t i = 0; i < tracer->pattern_count; i++)
        pattern_free(tracer->patterns[i].pattern);
    g_free(tracer->patterns);
    g_free(tracer);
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
        copy->count += site->confirmed;
    }
    /* Versions of one name can go uncounted side by side. */
    uint64_t elapsed = (tracer->stop_ns ?: now) - tracer->start_ns;
    for (unsigned i = 0; i < rows->len; i++) {
        struct trace_row *row = &g_array_index(rows, struct trace_row, i);
        row->uncounted_ns = MIN(row->uncounted_ns, elapsed);
        if (row->not_called)
            *row =
                (struct trace_row){row->symbol, .uncounted_ns = elapsed, .reason = row->not_called};
        else if (row->methods && !row->missing)
            row->missing = why_calls_are_missed(tracer->code, tracer->inlined, row->symbol);
    }
    return rows;
}

void tracer_report_misses(const struct tracer *tracer, const char *message) {
    for (size_t i = 0; i < tracer->pattern_count; i++) {
        const struct traced_pattern *traced = &tracer->patterns[i];
        if (traced->has_matched)
            continue;
        g_autoptr(GPtrArray) symbols = live_symbols(tracer->code);
        g_autoptr(GPtrArray) names = names_of(symbols);
        g_autofree char *advice = advise_on_miss(traced->pattern, names, tracer->code->pid);
        notice("%s '%s'; %s", message, traced->text, advice);
    }
}
