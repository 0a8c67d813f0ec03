#include "profile/model/code_table.h"

#include <string.h>

/* What malloc and a half-full block of the timeline add to a symbol. */
#define SYMBOL_OVERHEAD 32
#define RANGE_COST (sizeof(struct span) + SYMBOL_OVERHEAD)

struct code_table {
    struct timeline timeline;
    struct timeline forgotten; /* its live spans are the addresses that FORGET_NAMES has left */
    size_t limit;
    size_t bytes;
    uint64_t refused;
    bool dropped_history;
    code_listener *listener;
    void *context;
};

static const struct code_symbol *symbol_of(const struct span *span) {
    return (const struct code_symbol *)span;
}

const char *code_symbol_name(const struct code_symbol *symbol) {
    return symbol->symbol + (symbol->group_length ? symbol->group_length + strlen("::") : 0);
}

const uint8_t *code_symbol_detail(const struct code_symbol *symbol) {
    return (const uint8_t *)symbol->symbol + strlen(symbol->symbol) + 1;
}

static size_t allocation_size(size_t symbol_length, uint32_t detail_size) {
    return sizeof(struct code_symbol) + symbol_length + 1 + detail_size;
}

static size_t cost(const struct code_symbol *symbol) {
    return allocation_size(strlen(symbol->symbol), symbol->detail_size) + SYMBOL_OVERHEAD;
}

struct code_table *code_table_new(size_t memory_limit) {
    struct code_table *table = g_new0(struct code_table, 1);
    table->limit = memory_limit;
    return table;
}

void code_table_free(struct code_table *table) {
    if (!table)
        return;
    timeline_clear(&table->timeline);
    timeline_clear(&table->forgotten);
    g_free(table);
}

void code_table_set_limit(struct code_table *table, size_t memory_limit) {
    table->limit = memory_limit;
}

void code_table_listen(struct code_table *table, code_listener *listener, void *context) {
    table->listener = listener;
    table->context = context;
}

static void retire(struct code_table *table, struct span *span, uint64_t time) {
    timeline_end(&table->timeline, span, time);
    if (table->listener)
        table->listener(CODE_RETIRED, symbol_of(span), table->context);
}

const struct code_symbol *code_table_live_at(const struct code_table *table, uint64_t address) {
    const struct span *span = timeline_overlap(&table->timeline, address, 1);
    return span && span->address == address ? symbol_of(span) : NULL;
}

const struct code_symbol *code_table_retire(struct code_table *table, uint64_t address,
                                            uint64_t time) {
    const struct code_symbol *symbol = code_table_live_at(table, address);
    if (symbol)
        retire(table, (struct span *)&symbol->span, time);
    return symbol;
}

void code_table_retire_all(struct code_table *table, uint64_t time) {
    for (struct span *span; (span = timeline_overlap(&table->timeline, 0, UINT64_MAX));)
        retire(table, span, time);
}

static void keep_addresses(struct code_table *table, const struct span *span) {
    uint64_t start = span->address, end = start + span->size;
    for (struct span *old; (old = timeline_overlap(&table->forgotten, start, end - start));) {
        start = MIN(start, old->address);
        end = MAX(end, old->address + old->size);
        timeline_drop(&table->forgotten, old);
        table->bytes -= RANGE_COST;
    }
    const struct span joined = {.address = start, .size = end - start};
    timeline_begin(&table->forgotten, g_memdup2(&joined, sizeof joined));
    table->bytes += RANGE_COST;
}

struct forgetting {
    struct code_table *table;
    uint64_t time;
    enum forget_scope scope;
};

static bool free_if_old(struct span *span, void *context) {
    const struct forgetting *forgetting = context;
    struct code_table *table = forgetting->table;
    if (span->until > forgetting->time)
        return false;
    /* An image uses no address twice, and has the names itself. */
    if (forgetting->scope == FORGET_NAMES && !symbol_of(span)->image)
        keep_addresses(table, span);
    table->bytes -= cost(symbol_of(span));
    g_free(span);
    return true;
}

void code_table_forget(struct code_table *table, uint64_t time, enum forget_scope scope) {
    span_set_remove_if(&table->timeline.ended, free_if_old,
                       &(struct forgetting){table, time, scope});
}

static int compare_times(gconstpointer a, gconstpointer b) {
    uint64_t first = *(const uint64_t *)a;
    uint64_t second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

/* Half at a time, so that the walk over the history is paid for by the loads that follow it. */
static void forget_older_half(struct code_table *table) {
    g_autoptr(GArray) times = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct span_cursor cursor = {.set = &table->timeline.ended};
    for (const struct span *span; (span = span_cursor_next(&cursor));)
        g_array_append_val(times, span->until);
    g_array_sort(times, compare_times);
    code_table_forget(table, g_array_index(times, uint64_t, times->len / 2), FORGET_ALL);
    table->dropped_history = true;
}

static bool make_room(struct code_table *table, size_t bytes) {
    while (table->bytes + bytes > table->limit && table->timeline.ended.count)
        forget_older_half(table);
    if (table->bytes + bytes > table->limit && table->forgotten.live.count) {
        table->bytes -= table->forgotten.live.count * RANGE_COST;
        timeline_clear(&table->forgotten);
        table->dropped_history = true;
    }
    return table->bytes + bytes <= table->limit;
}

const struct code_symbol *code_table_load(struct code_table *table, const struct code_load *load) {
    if (!load->address || !load->size || load->size > UINT64_MAX - load->address)
        return NULL;
    /* Even if the new code is refused, the old names are wrong from now on. */
    for (struct span *old; (old = timeline_overlap(&table->timeline, load->address, load->size));)
        retire(table, old, load->time);

    size_t length = strnlen(load->symbol, load->symbol_length);
    size_t size = allocation_size(length, load->detail_size);
    if (!make_room(table, size + SYMBOL_OVERHEAD)) {
        table->refused++;
        return NULL;
    }
    struct code_symbol *symbol = g_malloc(size);
    *symbol = (struct code_symbol){
        .span = {load->address, load->size, MIN(load->time, TIME_LATEST), TIME_NEVER},
        .index = load->index,
        .backdating_us = load->backdating_us,
        .detail_size = load->detail_size,
        .group_length = load->group_length + strlen("::") <= length ? load->group_length : 0,
        .kind = load->kind,
        .flags = load->flags,
    };
    *(char *)mempcpy(symbol->symbol, load->symbol, length) = '\0';
    if (load->detail_size)
        memcpy(symbol->symbol + length + 1, load->detail, load->detail_size);
    timeline_begin(&table->timeline, &symbol->span);
    table->bytes += size + SYMBOL_OVERHEAD;
    if (table->listener)
        table->listener(CODE_LOADED, symbol, table->context);
    return symbol;
}

static struct code_symbol *replace_detail(struct code_table *table, struct code_symbol *symbol,
                                          const void *detail, uint32_t detail_size) {
    size_t length = strlen(symbol->symbol);
    struct code_symbol *copy = g_malloc(allocation_size(length, detail_size));
    memcpy(copy, symbol, allocation_size(length, 0));
    if (detail_size)
        memcpy(copy->symbol + length + 1, detail, detail_size);
    copy->detail_size = detail_size;
    table->bytes = table->bytes - symbol->detail_size + detail_size;
    timeline_drop(&table->timeline, &symbol->span);
    timeline_begin(&table->timeline, &copy->span);
    return copy;
}

void code_table_amend(struct code_table *table, const struct code_symbol *symbol, uint32_t image,
                      const void *detail, uint32_t detail_size) {
    struct code_symbol *own = (struct code_symbol *)symbol;
    if (detail_size > own->detail_size && !make_room(table, detail_size - own->detail_size)) {
        table->refused++;
        return;
    }
    if (detail_size || own->detail_size)
        own = replace_detail(table, own, detail, detail_size);
    own->image = image;
    if (table->listener)
        table->listener(CODE_AMENDED, own, table->context);
}

const struct code_symbol *code_table_find(const struct code_table *table, uint64_t address,
                                          uint64_t time) {
    return symbol_of(timeline_find(&table->timeline, address, MIN(time, TIME_LATEST)));
}

const struct code_symbol *code_table_overlap(const struct code_table *table, uint64_t address,
                                             uint64_t size) {
    return symbol_of(timeline_overlap(&table->timeline, address, size));
}

static bool stop_at_first(G_GNUC_UNUSED const struct span *span, void *found) {
    *(bool *)found = true;
    return false;
}

bool code_table_ever_had(const struct code_table *table, uint64_t address) {
    bool found = false;
    timeline_visit(&table->timeline, address, ALL_TIME, stop_at_first, &found);
    return found || timeline_overlap(&table->forgotten, address, 1);
}

struct candidate_search {
    uint64_t loaded_since;
    struct code_candidates found;
};

static bool is_laid_out_alike(const struct code_symbol *a, const struct code_symbol *b) {
    return a->span.address == b->span.address && a->detail_size == b->detail_size &&
           memcmp(code_symbol_detail(a), code_symbol_detail(b), a->detail_size) == 0;
}

static bool collect(const struct span *span, void *context) {
    struct candidate_search *search = context;
    const struct code_symbol *symbol = symbol_of(span);
    if (span->since < search->loaded_since)
        return true;
    if (!search->found.first)
        search->found.first = symbol;
    else if (strcmp(search->found.first->symbol, symbol->symbol) != 0)
        search->found.rival = symbol;
    else
        search->found.has_namesake |= !is_laid_out_alike(search->found.first, symbol);
    return !search->found.rival;
}

struct code_candidates code_table_live_during(const struct code_table *table, uint64_t address,
                                              struct time_range range) {
    struct candidate_search search = {0};
    timeline_visit(&table->timeline, address, range, collect, &search);
    return search.found;
}

struct code_candidates code_table_loaded_since(const struct code_table *table, uint64_t address,
                                               uint64_t time) {
    struct candidate_search search = {.loaded_since = time};
    timeline_visit(&table->timeline, address, (struct time_range){time, TIME_LATEST}, collect,
                   &search);
    return search.found;
}

struct likeness {
    const struct code_symbol *model;
    const struct code_symbol *first;
};

static bool note_if_alike(const struct span *span, void *context) {
    struct likeness *likeness = context;
    const struct code_symbol *model = likeness->model;
    if (span->address == model->span.address && span->size == model->span.size &&
        strcmp(symbol_of(span)->symbol, model->symbol) == 0 &&
        (!likeness->first || span->since < likeness->first->span.since))
        likeness->first = symbol_of(span);
    return true;
}

const struct code_symbol *code_table_first_like(const struct code_table *table,
                                                const struct code_symbol *model) {
    struct likeness likeness = {.model = model};
    timeline_visit(&table->timeline, model->span.address, ALL_TIME, note_if_alike, &likeness);
    return likeness.first;
}

const struct code_symbol *code_table_next(const struct code_table *table, uint64_t address) {
    const struct span *span = timeline_overlap(&table->timeline, address, UINT64_MAX - address);
    if (span && span->address < address)
        return code_table_next(table, span->address + span->size);
    return symbol_of(span);
}

void code_table_visit(const struct code_table *table, bool retired_only, span_visitor *visit,
                      void *context) {
    struct span_cursor ended = {.set = &table->timeline.ended},
                       live = {.set = &table->timeline.live};
    const struct span *span;
    do
        span = span_cursor_next(&ended) ?: retired_only ? NULL : span_cursor_next(&live);
    while (span && visit(span, context));
}

struct code_table_usage code_table_usage(const struct code_table *table) {
    return (struct code_table_usage){
        .live = table->timeline.live.count,
        .retired = table->timeline.ended.count,
        .bytes = table->bytes,
        .refused = table->refused,
        .overflowed = table->refused || table->dropped_history,
    };
}
