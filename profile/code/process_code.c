#include "profile/code/process_code.h"

#include <fcntl.h>
#include <unistd.h>

static void source_free(gpointer element) {
    struct code_source *source = element;
    g_clear_pointer(&source->list, gdb_list_free);
    code_reader_free(source->reader);
    code_table_free(source->table);
    code_table_free(source->functions);
    g_clear_pointer(&source->untimed_lookups, g_hash_table_unref);
    g_free(source->damage);
    g_free(source->path);
    g_free(source);
}

struct process_code *process_code_new(pid_t pid) {
    struct process_code *code = g_new(struct process_code, 1);
    *code = (struct process_code){
        .pid = pid,
        .root = AT_FDCWD,
        .sources = g_ptr_array_new_with_free_func(source_free),
        .memory_limit = CODE_MEMORY_MAX,
    };
    return code;
}

void process_code_free(struct process_code *code) {
    if (code->owns_root)
        close(code->root);
    g_ptr_array_unref(code->sources);
    g_free(code);
}

struct code_source *process_code_newest(const struct process_code *code, enum code_format format) {
    for (guint i = code->sources->len; i-- > 0;)
        if (process_code_source(code, i)->format == format)
            return process_code_source(code, i);
    return NULL;
}

/* Retires what `table` has under newly loaded code. Returns the time of a later load there, which
 * was merely read first; or TIME_NEVER. */
static uint64_t retire_older(struct code_table *table, const struct span *loaded) {
    const struct code_symbol *other;
    while ((other = code_table_overlap(table, loaded->address, loaded->size)) &&
           other->span.since <= loaded->since)
        code_table_retire(table, other->span.address, loaded->since);
    if (other)
        return other->span.since;
    other = code_table_loaded_since(table, loaded->address, loaded->since + 1).first;
    return other ? other->span.since : TIME_NEVER;
}

/* Two generators in a process may use one address in turn, and neither knows of the other. The
 * later load holds, in whatever order their files are read. */
static void on_table_change(enum code_event event, const struct code_symbol *symbol,
                            void *context) {
    struct code_source *source = context;
    struct process_code *code = source->code;
    uint64_t replaced_at = TIME_NEVER;
    for (guint i = 0; event == CODE_LOADED && i < code->sources->len; i++) {
        const struct code_source *other = process_code_source(code, i);
        if (other != source && other->format == source->format)
            replaced_at = MIN(replaced_at, retire_older(other->table, &symbol->span));
    }
    if (replaced_at != TIME_NEVER) {
        bool was_muted = code->muted;
        code->muted = true;
        code_table_retire(source->table, symbol->span.address, replaced_at);
        code->muted = was_muted;
    } else if (code->listener && !code->muted && source->format == code->followed_format) {
        code->listener(event, symbol, code->listener_context);
    }
}

void code_source_reset(struct code_source *source) {
    code_reader_free(source->reader);
    code_table_free(source->table);
    source->table = code_table_new(0);
    code_table_listen(source->table, on_table_change, source);
    source->reader = code_reader_new(source->format, -1, source->table);
    source->reader->reads_frames = source->code->reads_frames;
    source->reader->reads_stacks = source->code->reads_stacks;
    g_clear_pointer(&source->functions, code_table_free);
    if (source->code->reads_stacks && source->format == CODE_FORMAT_JOURNAL)
        source->reader->functions = source->functions = code_table_new(0);
    process_code_set_limit(source->code, source->code->memory_limit);
}

bool code_source_is_timed(const struct code_source *source) {
    const struct read_progress *progress = &source->reader->progress;
    return source->format != CODE_FORMAT_PERF_MAP && !progress->untimed &&
           (!progress->offset_unknown || source->code->clock);
}

bool process_code_has_times(const struct process_code *code) {
    for (guint i = 0; i < code->sources->len; i++) {
        const struct code_source *source = process_code_source(code, i);
        if (source->reader->progress.offset && code_source_is_timed(source))
            return true;
    }
    return false;
}

struct code_source *process_code_add(struct process_code *code, enum code_format format,
                                     const char *path) {
    struct code_source *source = g_new(struct code_source, 1);
    *source = (struct code_source){.code = code, .format = format, .path = g_strdup(path)};
    g_ptr_array_add(code->sources, source);
    code_source_reset(source);
    return source;
}

void process_code_remove(struct process_code *code, struct code_source *source) {
    code->line_past_dump_of = NULL;
    g_ptr_array_remove(code->sources, source);
}

/* Each source has two places, and the second may be NULL. */
static struct code_table *table_at(const struct process_code *code, guint place) {
    const struct code_source *source = process_code_source(code, place / 2);
    return place % 2 ? source->functions : source->table;
}

void process_code_set_limit(struct process_code *code, size_t bytes) {
    code->memory_limit = bytes;
    size_t used = process_code_usage(code).bytes;
    for (guint i = 0; i < 2 * code->sources->len; i++) {
        struct code_table *table = table_at(code, i);
        if (table)
            code_table_set_limit(table, bytes - MIN(bytes, used - code_table_usage(table).bytes));
    }
}

struct code_table_usage process_code_usage(const struct process_code *code) {
    struct code_table_usage sum = {0};
    for (guint i = 0; i < 2 * code->sources->len; i++) {
        if (!table_at(code, i))
            continue;
        struct code_table_usage usage = code_table_usage(table_at(code, i));
        sum.live += usage.live;
        sum.retired += usage.retired;
        sum.bytes += usage.bytes;
        sum.refused += usage.refused;
        sum.overflowed |= usage.overflowed;
    }
    return sum;
}

void process_code_forget(struct process_code *code, uint64_t time, enum forget_scope scope) {
    for (guint i = 0; i < code->sources->len; i++) {
        struct code_source *source = process_code_source(code, i);
        /* Without exact times, all that ever had an address decides whether its name is sure. */
        bool needs_history =
            source->inherited || source->clock_error || !code_source_is_timed(source);
        if (needs_history && scope == FORGET_NAMES)
            continue;
        code_table_forget(source->table, time, scope);
        if (source->functions)
            code_table_forget(source->functions, time, FORGET_ALL);
        g_clear_pointer(&source->untimed_lookups, g_hash_table_unref);
    }
}

void process_code_end_earlier_programs(struct process_code *code) {
    for (guint i = 0; i < code->sources->len; i++) {
        struct code_source *source = process_code_source(code, i);
        const struct perfmap_journal_header *own = &source->reader->journal.header;
        for (guint j = 0; own->exec_id && j < code->sources->len; j++) {
            const struct perfmap_journal_header *other =
                &process_code_source(code, j)->reader->journal.header;
            if (other->exec_id && other->exec_id != own->exec_id &&
                other->opened_ns > own->opened_ns)
                code_table_retire_all(source->table, other->opened_ns);
        }
    }
}
