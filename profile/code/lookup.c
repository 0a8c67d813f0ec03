#include "profile/code/lookup.h"

#include <string.h>

#include "profile/code/find.h"
#include "profile/code/follow.h"
#include "profile/formats/jitdump_reader.h"
#include "profile/formats/journal_detail.h"

/* gdb's JIT list shows only some moments. Code that was there at two of them may have made way for
 * other code in between, which is likely where a rival was seen this near. */
#define RIVAL_DISTANCE_NS (NS_PER_SECOND / 10)

struct search {
    struct process_code *code;
    struct code_query query;
    unsigned timed_sources_asked;
    struct code_match miss; /* the most telling reason for having no name so far */
};

/* With this, the search goes on to the next source. */
static const struct code_match NO_MATCH = {0};
static const struct code_match PENDING = {.pending = true, .conclusive = true};

/* For an answer that the process could still change by writing more. */
static bool must_wait(const struct search *search) {
    return search->query.may_wait && !search->code->ended;
}

static const struct code_table *table_of(const struct search *search,
                                         const struct code_source *source) {
    return search->query.for_function ? source->functions : source->table;
}

static void note_miss(struct search *search, const struct code_source *source, enum cause cause) {
    struct code_match *miss = &search->miss;
    if (cause_gives_way(miss->cause, cause)) {
        miss->cause = cause;
        miss->source = source;
    }
}

static struct code_match named(const struct code_source *source, const struct code_symbol *symbol) {
    return (struct code_match){.symbol = symbol, .source = source, .conclusive = symbol != NULL};
}

static struct code_match with_rival(struct code_match match, const char *rival, enum cause cause) {
    match.rival = rival;
    match.cause = cause;
    return match;
}

static struct code_match named_if_single(const struct code_source *source,
                                         struct code_candidates found, enum cause cause) {
    struct code_match match = named(source, found.first);
    match.has_namesake = found.has_namesake;
    return found.rival ? with_rival(match, found.rival->symbol, cause) : match;
}

/* Cached in a recording, since an address may have been given the same name any number of times.
 * Not elsewhere: the daemon changes its tables without a read, which is what clears the cache. */
static struct code_candidates all_that_had(struct code_source *source, uint64_t address) {
    if (!source->code->clock)
        return code_table_live_during(source->table, address, ALL_TIME);
    if (!source->untimed_lookups)
        source->untimed_lookups = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct code_candidates *known =
        g_hash_table_lookup(source->untimed_lookups, GSIZE_TO_POINTER(address));
    if (known)
        return *known;
    struct code_candidates found = code_table_live_during(source->table, address, ALL_TIME);
    if (found.first)
        g_hash_table_insert(source->untimed_lookups, GSIZE_TO_POINTER(address),
                            g_memdup2(&found, sizeof found));
    return found;
}

/* Code that a source knows at other times only must not be named by a less exact one. */
static struct code_match refuse_if_known(const struct search *search, struct code_source *source) {
    struct code_match refusal = search->miss;
    refusal.conclusive = true;
    return code_table_ever_had(table_of(search, source), search->query.address) ? refusal
                                                                                : NO_MATCH;
}

static struct code_source *up_to_date_perf_map(struct process_code *code) {
    struct code_source *map = process_code_newest(code, CODE_FORMAT_PERF_MAP);
    if (!map)
        map = process_code_perf_map(code);
    code_source_read(map);
    return map;
}

/* The line of the perf map that follows the dump's last load, or 0 if the map lacks that load. */
static uint64_t first_line_past(const struct code_source *dump, const struct code_source *map) {
    struct process_code *code = dump->code;
    if (code->line_past_dump_of != dump) {
        const struct code_symbol *last =
            code_table_find(dump->table, dump->reader->progress.last_load, TIME_LATEST);
        const struct code_symbol *line = last ? code_table_first_like(map->table, last) : NULL;
        code->line_past_dump = line ? line->span.since + 1 : 0;
        code->line_past_dump_of = dump;
    }
    return code->line_past_dump;
}

/* V8 buffers its dump and loses the end when it is killed, but it writes its map line by line.
 * `last` is what the dump has at the address where it ends. */
static struct code_match ask_past_dump(struct search *search, struct code_source *dump,
                                       const struct code_symbol *last) {
    uint64_t address = search->query.address;
    bool now = search->query.time == TIME_LATEST;
    bool cut_short = dump->reader->progress.cut_short;
    struct code_source *map =
        search->query.without_perf_map ? NULL : up_to_date_perf_map(search->code);
    if (!map || !map->reader->progress.offset) {
        if (!cut_short || now)
            return named(dump, last);
        note_miss(search, dump, CAUSE_DUMP_CUT_SHORT);
        /* An address that was reused before may well have been reused again. */
        return last ? named_if_single(dump, all_that_had(dump, address), CAUSE_DUMP_CUT_SHORT)
                    : NO_MATCH;
    }
    uint64_t line = first_line_past(dump, map);
    /* A whole dump that the map does not continue: the map spells names in its own way. */
    if (last && !cut_short && !line)
        return named(dump, last);
    struct code_candidates later =
        line ? code_table_loaded_since(map->table, address, line) : all_that_had(map, address);
    if (now && (later.first || (line && all_that_had(map, address).first)))
        return (struct code_match){code_table_find(map->table, address, TIME_LATEST), .source = map,
                                   .conclusive = true};
    if (!later.first || (last && !later.rival && strcmp(last->symbol, later.first->symbol) == 0))
        return named(dump, last);
    if (!last && !later.rival)
        return named(map, later.first);
    later.rival = later.rival ?: last;
    return named_if_single(dump, later, CAUSE_DUMP_CUT_SHORT);
}

static struct code_match ask_jitdump(struct search *search, struct code_source *dump) {
    uint64_t time = search->query.time;
    time += MIN(search->code->stamp_delay, TIME_LATEST - time);
    const struct code_symbol *symbol = code_table_find(dump->table, search->query.address, time);
    if (time <= dump->reader->progress.time)
        return symbol ? named(dump, symbol) : refuse_if_known(search, dump);
    if (must_wait(search))
        return PENDING;
    return ask_past_dump(search, dump, symbol);
}

static struct code_match ask_journal(struct search *search, struct code_source *journal) {
    const struct code_symbol *symbol =
        code_table_find(table_of(search, journal), search->query.address, search->query.time);
    if (symbol)
        return named(journal, symbol);
    if (search->query.time < journal->reader->journal.history_since) {
        note_miss(search, journal, CAUSE_HISTORY_DROPPED);
        return NO_MATCH;
    }
    search->miss.conclusive = true; /* a forked child's journal begins with its parent's code */
    return refuse_if_known(search, journal);
}

static bool dropped_history_while_recording(const struct code_source *source) {
    const struct journal_state *journal = &source->reader->journal;
    const struct perfmap_journal_header *header = &journal->header;
    uint64_t since = header->opened_realtime_ns + (journal->history_since - header->opened_ns);
    return journal->history_since && !header->parent_id && source->code->clock &&
           (int64_t)(since / 1000) > recording_clock_earliest(source->code->clock, 1);
}

/* Sets the range of the source's times that the query's time may stand for. Returns why that is
 * more than one moment, or CAUSE_NONE. */
static enum cause uncertainty(const struct search *search, const struct code_source *source,
                              struct time_range *range) {
    const struct recording_clock *clock = search->code->clock;
    uint64_t time = search->query.time, error = source->clock_error;
    *range = ALL_TIME;
    if (source->inherited) {
        if (source->reader->fork.to && code_source_is_timed(source) && !error)
            *range = source->reader->fork;
        return CAUSE_FORKED_EARLIER;
    }
    if (clock && clock->kind != SAMPLE_CLOCK_MONOTONIC)
        return CAUSE_OTHER_CLOCK;
    if (time != TIME_LATEST && !code_source_is_timed(source))
        return CAUSE_OTHER_CLOCK;
    *range = (struct time_range){time - MIN(time, error), time + MIN(error, TIME_LATEST - time)};
    return error ? CAUSE_CLOCK_OFFSET : CAUSE_NONE;
}

static struct code_match ask_timed_source(struct search *search, struct code_source *source) {
    search->timed_sources_asked++;
    struct time_range range;
    enum cause uncertain = uncertainty(search, source, &range);
    /* Only a journal can say that it has stopped, but the same fault may have met the others. */
    bool has_ended = source->fault || search->miss.cause == CAUSE_PUBLISHING_STOPPED;
    if (has_ended && range.to > source->reader->progress.time) {
        note_miss(search, source, source->fault);
        return NO_MATCH;
    }
    note_miss(search, source, CAUSE_NOT_IN_PUBLISHED);
    if (!uncertain)
        return source->format == CODE_FORMAT_JOURNAL ? ask_journal(search, source)
                                                     : ask_jitdump(search, source);
    if (must_wait(search) && !source->inherited)
        return PENDING;
    bool whole_history = range.from == 0 && range.to == TIME_LATEST;
    uint64_t address = search->query.address;
    struct code_candidates found =
        whole_history && !search->query.for_function
            ? all_that_had(source, address)
            : code_table_live_during(table_of(search, source), address, range);
    if (found.first && whole_history && dropped_history_while_recording(source))
        return (struct code_match){
            .source = source, .cause = CAUSE_HISTORY_DROPPED, .conclusive = true};
    if (!found.first)
        return source->inherited ? NO_MATCH : refuse_if_known(search, source);
    struct code_match match = named_if_single(source, found, uncertain);
    match.uncertainty = uncertain;
    return match;
}

/* Of two sources that know the address, the later load holds. */
static struct code_match merge(struct code_match one, struct code_match other) {
    if (one.pending || other.pending)
        return one.pending ? one : other;
    if (!one.symbol || !other.symbol)
        return one.symbol || !other.conclusive ? one : other;
    enum cause uncertain = one.uncertainty ?: other.uncertainty;
    if (!uncertain)
        return other.symbol->span.since > one.symbol->span.since ? other : one;
    if (one.rival || strcmp(one.symbol->symbol, other.symbol->symbol) == 0)
        return other.rival ? other : one;
    return with_rival(one, other.symbol->symbol, uncertain);
}

static struct code_match ask_sources(struct search *search, enum code_format format,
                                     bool inherited) {
    const GPtrArray *sources = search->code->sources;
    /* Reads all before it asks any, since reading one may retire another's code. */
    for (guint i = 0; i < sources->len; i++)
        if (process_code_source(search->code, i)->format == format)
            code_source_read(process_code_source(search->code, i));
    struct code_match best = NO_MATCH;
    for (guint i = sources->len; i-- > 0;) {
        struct code_source *source = process_code_source(search->code, i);
        if (source->format == format && source->inherited == inherited)
            best = merge(best, ask_timed_source(search, source));
    }
    return best;
}

static struct code_match ask_timed_sources(struct search *search, bool inherited) {
    struct code_match match = ask_sources(search, CODE_FORMAT_JOURNAL, inherited);
    return match.conclusive || search->query.for_function
               ? match
               : ask_sources(search, CODE_FORMAT_JITDUMP, inherited);
}

static struct code_match ask_perf_map(struct search *search) {
    /* The map was rewritten with the journal, and has only the code that was live then; or it may
     * have stopped with the journal. */
    enum cause so_far = search->miss.cause;
    if (so_far == CAUSE_HISTORY_DROPPED || so_far == CAUSE_PUBLISHING_STOPPED)
        return NO_MATCH;
    if (must_wait(search))
        return PENDING;
    struct code_source *map = up_to_date_perf_map(search->code);
    const struct read_progress *progress = &map->reader->progress;
    note_miss(search, map, map->fault && !progress->offset ? map->fault : CAUSE_NOT_IN_PUBLISHED);
    if (search->query.time == TIME_LATEST && !search->code->clock)
        return named(map, code_table_find(map->table, search->query.address, TIME_LATEST));
    struct code_match match =
        named_if_single(map, all_that_had(map, search->query.address), CAUSE_MAP_CONFLICT);
    /* A voided line no longer says where it was, so any later one may have taken its place. */
    if (match.symbol && !match.rival && progress->first_void &&
        match.symbol->span.since > progress->first_void)
        return with_rival(match, RETIRED_CODE, CAUSE_MAP_CONFLICT);
    return match;
}

static struct code_match ask_gdb_list(struct search *search) {
    struct code_source *source = process_code_newest(search->code, CODE_FORMAT_GDB_LIST);
    if (!source || search->query.for_function || search->query.for_child)
        return NO_MATCH;
    code_source_read(source);
    uint64_t address = search->query.address, time = search->query.time;
    const struct code_symbol *symbol = code_table_find(source->table, address, time);
    if (time == TIME_LATEST)
        return named(source, symbol);
    if (symbol && time <= source->list_state.confirmed) {
        struct time_range near = {time - MIN(time, RIVAL_DISTANCE_NS), time + RIVAL_DISTANCE_NS};
        struct code_candidates found = code_table_live_during(source->table, address, near);
        found.first = found.rival ? found.first : symbol;
        return named_if_single(source, found, CAUSE_BETWEEN_READS);
    }
    if (search->miss.cause == CAUSE_NOTHING_PUBLISHED && source->list_state.forbidden)
        note_miss(search, source, CAUSE_MEMORY_FORBIDDEN);
    else if (code_table_ever_had(source->table, address))
        note_miss(search, source, CAUSE_BETWEEN_READS);
    else if (search->miss.cause == CAUSE_NOTHING_PUBLISHED && source->list_state.had_code)
        note_miss(search, source, CAUSE_NOT_REGISTERED);
    return NO_MATCH;
}

/* Known only for live code that was named by the only source asked: a load that was dated back may
 * cut any retired symbol short, and another source may know the address at another time. */
static struct time_range times_with_same_answer(const struct search *search,
                                                const struct code_match *match) {
    const struct code_source *source = match->source;
    if (match->rival && process_code_newest(search->code, CODE_FORMAT_GDB_LIST))
        return (struct time_range){0};
    if (!match->symbol || match->symbol->span.until != TIME_NEVER || match->uncertainty ||
        source->fault || search->timed_sources_asked != (source->format != CODE_FORMAT_PERF_MAP))
        return (struct time_range){0};
    if (source->format == CODE_FORMAT_PERF_MAP)
        return ALL_TIME;
    uint64_t since = match->symbol->span.since, end = source->reader->progress.time;
    if (source->format == CODE_FORMAT_JOURNAL)
        return (struct time_range){since, TIME_LATEST};
    uint64_t last_time = end - MIN(end, search->code->stamp_delay);
    return search->query.time > last_time ? (struct time_range){last_time + 1, TIME_LATEST}
                                          : (struct time_range){since, last_time};
}

struct code_match process_code_find(struct process_code *code, struct code_query query) {
    if (code->full_since && query.time >= code->full_since)
        return (struct code_match){.cause = CAUSE_TOO_MANY_FILES, .conclusive = true};
    struct search search = {code, query, .miss.cause = CAUSE_NOTHING_PUBLISHED};
    struct code_match match = ask_timed_sources(&search, false);
    if (!match.conclusive && !query.without_perf_map && !query.for_function)
        match = ask_perf_map(&search);
    if (!match.conclusive)
        match = ask_timed_sources(&search, true);
    if (!match.conclusive || match.cause == CAUSE_MAP_CONFLICT) {
        struct code_match registered = ask_gdb_list(&search);
        if (registered.symbol && !(match.symbol && registered.rival))
            return registered;
    }
    if (!code->full_since)
        match.holds = times_with_same_answer(&search, &match);
    return match.conclusive ? match : search.miss;
}

bool code_match_unwind_rules(const struct code_match *match, struct unwind_rules *rules) {
    if (!match->symbol || match->rival || match->has_namesake)
        return false;
    enum code_format format = match->source->format;
    return code_format_has_journal_detail(format)
               ? journal_unwind_rules(match->symbol, rules)
               : format == CODE_FORMAT_JITDUMP && jitdump_unwind_rules(match->symbol, rules);
}

const struct interpreter_range *process_code_interpreter_at(struct process_code *code,
                                                            uint64_t address) {
    for (guint i = code->sources->len; i-- > 0;) {
        struct code_source *source = process_code_source(code, i);
        if (!source->functions)
            continue;
        code_source_read(source);
        const struct span *span =
            timeline_overlap(&source->reader->journal.interpreters, address, 1);
        if (span)
            return (const struct interpreter_range *)span;
    }
    return NULL;
}

const struct code_symbol *process_code_symbol_at(struct process_code *code, uint64_t address,
                                                 uint64_t time) {
    /* Looks for no perf map where the caller has added none, as in the daemon. */
    bool without_perf_map = !process_code_newest(code, CODE_FORMAT_PERF_MAP);
    struct code_match match = process_code_find(
        code, (struct code_query){address, time, .without_perf_map = without_perf_map});
    return match.rival ? NULL : match.symbol;
}

bool code_source_is_listed(const struct code_source *source) {
    return source->list || (source->format == CODE_FORMAT_JOURNAL) ==
                               (source->code->followed_format == CODE_FORMAT_JOURNAL);
}

const struct code_symbol *process_code_symbol_from(struct process_code *code, uint64_t address) {
    for (;;) {
        const struct code_symbol *lowest = NULL;
        bool is_sure = false;
        for (guint i = 0; i < code->sources->len; i++) {
            const struct code_source *source = process_code_source(code, i);
            const struct code_symbol *symbol =
                code_source_is_listed(source) ? code_table_next(source->table, address) : NULL;
            if (symbol && (!lowest || symbol->span.address < lowest->span.address)) {
                lowest = symbol;
                is_sure = source->format == CODE_FORMAT_JOURNAL && !source->inherited;
            }
        }
        if (!lowest || is_sure)
            return lowest;
        address = lowest->span.address;
        const struct code_symbol *symbol = process_code_symbol_at(code, address, TIME_LATEST);
        if (symbol && symbol->span.address == address)
            return symbol;
        address++;
    }
}

bool process_code_probe_point(const struct process_code *code, const struct code_symbol *symbol,
                              struct probe_point *point) {
    for (guint i = 0; symbol->image && i < code->sources->len; i++) {
        const struct code_source *source = process_code_source(code, i);
        if (code_table_find(source->table, symbol->span.address, TIME_LATEST) == symbol)
            return journal_probe_point(source->reader, symbol, point);
    }
    return false;
}

static bool may_be_other_code(const struct search *search, struct code_source *dump) {
    const struct read_progress *progress = &dump->reader->progress;
    struct time_range range;
    bool in_doubt = uncertainty(search, dump, &range) ||
                    (progress->cut_short && search->query.time > progress->time);
    return in_doubt && all_that_had(dump, search->query.address).rival;
}

/* A journal's symbol may have them in the jitdump that was written beside it. */
static size_t read_from_twin(struct process_code *code, const struct code_symbol *symbol,
                             uint64_t time, uint8_t *bytes) {
    const struct span *span = &symbol->span;
    struct code_match twin = ask_sources(
        &(struct search){code, .query = {span->address, time, .without_perf_map = true}},
        CODE_FORMAT_JITDUMP, false);
    return twin.symbol && !twin.rival && !twin.has_namesake &&
                   twin.symbol->span.address == span->address &&
                   twin.symbol->span.size == span->size &&
                   strcmp(twin.symbol->symbol, symbol->symbol) == 0
               ? jitdump_read_code(twin.source->reader, twin.symbol, span->address, bytes,
                                   span->size)
               : 0;
}

GBytes *code_match_instructions(const struct code_match *match, uint64_t time) {
    const struct code_symbol *symbol = match->symbol;
    if (!symbol || match->rival || match->has_namesake)
        return NULL;
    enum code_format format = match->source->format;
    size_t size = symbol->span.size, count = 0;
    g_autofree uint8_t *bytes = g_malloc(size);
    if (format == CODE_FORMAT_GDB_LIST)
        count = journal_read_instructions(symbol, symbol->span.address, bytes, size);
    if (format == CODE_FORMAT_JITDUMP)
        count = jitdump_read_code(match->source->reader, symbol, symbol->span.address, bytes, size);
    if (format == CODE_FORMAT_JOURNAL)
        count = journal_read_code(match->source->reader, symbol, bytes)
                    ? size
                    : read_from_twin(match->source->code, symbol, time, bytes);
    return count == size ? g_bytes_new_take(g_steal_pointer(&bytes), size) : NULL;
}

size_t process_code_read_instructions(struct process_code *code, uint64_t address, uint64_t time,
                                      uint8_t *bytes, size_t size) {
    for (guint i = code->sources->len; i-- > 0;) {
        struct code_source *source = process_code_source(code, i);
        if (source->format != CODE_FORMAT_JITDUMP)
            continue;
        code_source_read(source);
        const struct code_symbol *symbol = code_table_find(source->table, address, time);
        if (symbol &&
            may_be_other_code(&(struct search){code, .query = {.address = address, .time = time}},
                              source))
            return 0;
        if (symbol)
            return jitdump_read_code(source->reader, symbol, address, bytes, size);
    }
    struct code_match match =
        ask_gdb_list(&(struct search){code, .query = {.address = address, .time = time}});
    return match.symbol && !match.rival && !match.has_namesake
               ? journal_read_instructions(match.symbol, address, bytes, size)
               : 0;
}
