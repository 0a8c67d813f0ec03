#include "perfmap/interpreters.h"

#include <errno.h>

#include "perfmap/debug/source.h"
#include "perfmap/debug/unwind.h"

static bool is_valid_span(uint64_t start, uint64_t size) {
    return start && size && start < UINT64_MAX - size;
}

static union interpreter_record *overlap(const struct address_index *index, uint64_t start,
                                         uint64_t size) {
    union interpreter_record *record = pm_index_floor(index, start + size - 1).value;
    return record && record->start + record->size > start ? record : NULL;
}

const union interpreter_record *pm_function_overlap(const struct interpreters *all, uint64_t id,
                                                    uint32_t id_count) {
    return overlap(&all->functions, id, id_count);
}

/* No lookup reads these indexes, so a record is freed at once. */
static void free_record(struct pool *pool, union interpreter_record *record) {
    pm_pool_free(pool, record, record->head.size);
}

static void take_out(struct interpreters *all, struct address_index *index,
                     const union interpreter_record *record) {
    pm_index_remove(index, record->start);
    all->live_bytes -= record->head.size;
    all->history++;
}

/* Takes the record, also on failure. */
static int put_in(struct interpreters *all, struct address_index *index,
                  union interpreter_record *record) {
    if (pm_index_insert(index, record->start, record->size, record) < 0) {
        free_record(index->pool, record);
        return -ENOMEM;
    }
    all->live_bytes += record->head.size;
    return 0;
}

static bool is_valid_word(const struct perfmap_word *word) {
    return (unsigned)word->place <= PERFMAP_WORD_ON_STACK && word->reg < REGISTER_LIMIT &&
           word->shift < 64;
}

static struct perfmap_journal_word stored_word(const struct perfmap_word *word) {
    return (struct perfmap_journal_word){word->offset, (uint8_t)word->place, (uint8_t)word->reg,
                                         (uint8_t)word->shift, 0};
}

static int describe(struct interpreters *all, const struct perfmap_interpreter *given,
                    uint64_t now_ns) {
    const struct perfmap_journal_interpreter range = {
        .record = {sizeof range, PERFMAP_JOURNAL_INTERPRETER, 0, now_ns},
        .address = (uintptr_t)given->code,
        .code_size = (uint32_t)given->size,
        .flags = given->flags,
        .function = stored_word(&given->function),
        .position = stored_word(&given->position),
    };
    buffer_add(&all->changes, &range, sizeof range);
    for (union interpreter_record *old;
         (old = overlap(&all->ranges, range.address, range.code_size));) {
        take_out(all, &all->ranges, old);
        free_record(all->ranges.pool, old);
    }
    if (given->function.place == PERFMAP_WORD_NONE) {
        all->history++;
        return 0;
    }
    union interpreter_record *record = pool_allocate(all->ranges.pool, sizeof range);
    return record ? put_in(all, &all->ranges, memcpy(record, &range, sizeof range)) : -ENOMEM;
}

int pm_interpreters_describe(struct interpreters *all, const struct perfmap_interpreter *ranges,
                             size_t count, uint64_t now_ns) {
    for (size_t i = 0; i < count; i++) {
        const struct perfmap_interpreter *range = &ranges[i];
        if (range->size > PERFMAP_CODE_MAX)
            return -E2BIG;
        if (!is_valid_span((uintptr_t)range->code, range->size) ||
            !is_valid_word(&range->function) || !is_valid_word(&range->position) ||
            range->flags & ~(uint32_t)PERFMAP_INTERPRETER_CALL_SITE)
            return -EINVAL;
    }
    int error = 0;
    for (size_t i = 0; i < count && !error; i++)
        error = describe(all, &ranges[i], now_ns);
    return error;
}

static void queue_move(struct interpreters *all, uint64_t from, uint64_t to, uint64_t time_ns) {
    const struct perfmap_journal_function_move move = {
        {sizeof move, PERFMAP_JOURNAL_FUNCTION_MOVE, 0, time_ns}, from, to};
    buffer_add(&all->changes, &move, sizeof move);
}

static void retire(struct interpreters *all, union interpreter_record *function, uint64_t time_ns) {
    queue_move(all, function->start, 0, larger(time_ns, function->head.time_ns));
    take_out(all, &all->functions, function);
    free_record(all->functions.pool, function);
}

static int replace_overlapped(struct interpreters *all, union interpreter_record *function) {
    for (union interpreter_record *old;
         (old = overlap(&all->functions, function->start, function->size));) {
        function->head.time_ns = larger(function->head.time_ns, old->head.time_ns + 1);
        retire(all, old, function->head.time_ns);
    }
    return put_in(all, &all->functions, function);
}

static int new_function(struct pool *pool, const struct perfmap_function *given, uint64_t now_ns,
                        union interpreter_record **out) {
    uint32_t id_count = given->id_count ?: 1;
    if (!given->name || !given->name[0] || !is_valid_span(given->id, id_count))
        return -EINVAL;
    size_t name_length = strlen(given->name);
    if (name_length > PERFMAP_NAME_MAX)
        return -ENAMETOOLONG;
    struct source *source = NULL;
    int error = pm_source_new(
        &(struct perfmap_details){.lines = given->lines, .line_count = given->line_count},
        UINT32_MAX, &source);
    if (error)
        return error;
    size_t tables_size = source ? source_tables_size(source) + source->strings_size : 0;
    size_t size = align_up(sizeof(*out)->function + tables_size + name_length + 1, 8);
    union interpreter_record *record = *out = pool_allocate(pool, size);
    if (record) {
        memset(record, 0, size);
        record->function = (struct perfmap_journal_function){
            .record = {(uint32_t)size, PERFMAP_JOURNAL_FUNCTION, 0,
                       given->time_ns ? smaller(given->time_ns, now_ns) : now_ns},
            .id = given->id,
            .id_count = id_count,
            .name_length = (uint32_t)name_length,
            .first_position = given->first_position,
            .line_count = (uint32_t)given->line_count,
            .strings_size = source ? source->strings_size : 0,
        };
        char *tables = (char *)record + sizeof record->function;
        if (source)
            memcpy(tables, source->lines, tables_size);
        memcpy(tables + tables_size, given->name, name_length);
    }
    free(source);
    return record ? 0 : -ENOMEM;
}

int pm_functions_publish(struct interpreters *all, const struct perfmap_function *functions,
                         size_t count, uint64_t now_ns) {
    struct pool *pool = all->functions.pool;
    union interpreter_record **records = calloc(count + 1, sizeof(union interpreter_record *));
    if (!records)
        return -ENOMEM;
    int error = 0;
    for (size_t i = 0; i < count && !error; i++)
        error = new_function(pool, &functions[i], now_ns, &records[i]);
    for (union interpreter_record **record = records; *record; record++) {
        if (error)
            free_record(pool, *record);
        else if (!(error = replace_overlapped(all, *record)))
            buffer_add(&all->changes, *record, (*record)->head.size);
    }
    free(records);
    return error;
}

int pm_function_retire(struct interpreters *all, uint64_t id, uint64_t time_ns) {
    union interpreter_record *function = pm_index_get(&all->functions, id);
    if (function)
        retire(all, function, time_ns);
    return function ? 0 : -ENOENT;
}

int pm_function_move(struct interpreters *all, uint64_t from, uint64_t to, uint64_t now_ns) {
    union interpreter_record *record = pm_index_get(&all->functions, from);
    if (!record)
        return -ENOENT;
    if (!is_valid_span(to, record->size))
        return -EINVAL;
    take_out(all, &all->functions, record);
    if (record->function.first_position - from < record->size)
        record->function.first_position += to - from;
    record->start = to;
    record->head.time_ns = larger(now_ns, record->head.time_ns);
    int error = replace_overlapped(all, record);
    queue_move(all, from, error ? 0 : to, error ? now_ns : record->head.time_ns);
    return error;
}

void pm_interpreters_limit_times(struct interpreters *all, uint64_t latest_ns) {
    struct address_index *indexes[] = {&all->ranges, &all->functions};
    for (size_t i = 0; i < COUNT_OF(indexes); i++)
        INDEX_EACH (union interpreter_record *, record, indexes[i])
            if (record->head.time_ns > latest_ns) /* a store would copy the parent's page */
                record->head.time_ns = latest_ns;
}

void pm_interpreters_destroy(struct interpreters *all) {
    /* The pool itself takes the ranges and the indexes with it. */
    INDEX_EACH (union interpreter_record *, function, &all->functions)
        free_record(all->functions.pool, function);
    pm_buffer_free(&all->changes);
}
