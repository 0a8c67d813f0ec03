/* The journal, as <stubscope/journal.h> lays it out. */
#include "perfmap/base/clock.h"
#include "perfmap/debug/source.h"
#include "perfmap/debug/unwind.h"
#include "perfmap/files/journal_file.h"
#include "perfmap/files/process.h"
#include "perfmap/sinks/sink.h"

enum {
    SNAPSHOT_WRITE = 64 << 10,
    CODE_MAX = 512 << 10
};

static struct journal_file journal;
static uint32_t last_image;

/* `head` begins with a struct perfmap_journal_record, whose size this fills in. */
static inline void add_record(struct buffer *out, const void *head, size_t head_size,
                              const void *tail, size_t tail_size) {
    uint32_t size = (uint32_t)align_up(head_size + tail_size, 8);
    uint8_t *room = buffer_room(out, size);
    if (!room)
        return;
    memset(room + size - 8, 0, 8);
    memcpy(room, head, head_size);
    memcpy(room, &size, sizeof size);
    memcpy(room + head_size, tail, tail_size);
    out->size += size;
}

static struct perfmap_journal_record record_of(const struct event *event,
                                               enum perfmap_journal_type type) {
    return (struct perfmap_journal_record){0, type, event->sequence, event->time_ns};
}

static void add_new_images(struct sinks *sinks, uint64_t now_ns) {
    if (last_image == sinks->cache->last_number)
        return;
    for (const struct image *image = sinks->cache->images; image; image = image->next) {
        if (image->number <= last_image || !image->code)
            continue;
        const char *name = strrchr(image->file.path, '/') + 1;
        struct perfmap_journal_image head = {{0, PERFMAP_JOURNAL_IMAGE, 0, now_ns},
                                             (uintptr_t)image->code,
                                             image->number,
                                             (uint32_t)strlen(name)};
        add_record(&sinks->bytes, &head, sizeof head, name, head.name_length + 1);
    }
    last_image = sinks->cache->last_number;
}

static void add_probe(struct sinks *sinks, const struct event *event) {
    struct probe probe = pm_cache_probe(sinks->cache, event->symbol);
    const char *name = probe.image ? probe.name : "";
    struct perfmap_journal_probe head = {
        record_of(event, PERFMAP_JOURNAL_PROBE), event->symbol->start, probe.offset,
        probe.image ? probe.image->number : 0, (uint32_t)strlen(name)};
    add_record(&sinks->bytes, &head, sizeof head, name, head.name_length + 1);
}

static void add_unwind(struct buffer *out, const struct event *event) {
    const struct unwind_rules *rules = &symbol_unwind(event->symbol)->rules;
    struct perfmap_journal_unwind head = {.record = record_of(event, PERFMAP_JOURNAL_UNWIND),
                                          .address = event->symbol->start};
    if (!unwind_journal_rules(rules, &head.rules))
        return;
    size_t start = out->size;
    buffer_add(out, &head, sizeof head);
    buffer_add(out, rules->initial, rules->initial_size);
    buffer_add(out, rules->program, rules->program_size);
    buffer_pad(out, start);
    buffer_patch_u32(out, start, out->size - start);
}

static void add_load(struct sinks *sinks, const struct event *event, uint64_t now_ns) {
    const struct symbol *symbol = event->symbol;
    struct perfmap_journal_record published = {0, PERFMAP_JOURNAL_PUBLISHED, 0, now_ns};
    if (symbol->flags & PERFMAP_BACKDATED)
        add_record(&sinks->bytes, &published, sizeof published, "", 0);
    struct perfmap_journal_load load = {
        .record = record_of(event, PERFMAP_JOURNAL_LOAD),
        .address = symbol->start,
        .code_size = symbol->size,
        .index = symbol->index,
        .name_length = symbol->name_length,
        .group_length = symbol->group_length,
        .kind = symbol->kind,
        .flags = symbol->flags | (symbol->traits & SYMBOL_MOVED ? PERFMAP_JOURNAL_MOVED : 0),
    };
    add_record(&sinks->bytes, &load, sizeof load, symbol->name, symbol->name_length + 1);
    if (symbol_unwind(symbol))
        add_unwind(&sinks->bytes, event);
    const struct source *source = symbol_source(symbol);
    if (source) {
        struct perfmap_journal_source head = {record_of(event, PERFMAP_JOURNAL_SOURCE),
                                              symbol->start,
                                              source->line_count,
                                              source->inline_count,
                                              source->strings_size,
                                              0};
        add_record(&sinks->bytes, &head, sizeof head, source->lines,
                   source_tables_size(source) + source->strings_size);
    }
    if (symbol->flags & PERFMAP_JOURNAL_INSTRUCTIONS && symbol->size <= CODE_MAX) {
        struct perfmap_journal_code head = {record_of(event, PERFMAP_JOURNAL_CODE), symbol->start};
        add_record(&sinks->bytes, &head, sizeof head, (const void *)symbol->start, symbol->size);
    }
    if (symbol->traits & SYMBOL_PROBEABLE)
        add_probe(sinks, event);
}

static int write_change(struct sinks *sinks, const struct change *change) {
    sinks->bytes.size = 0;
    add_new_images(sinks, change->now_ns);
    for (const struct event *event = change->events; event < change->events + change->count;
         event++) {
        if (event->type == EVENT_LOAD) {
            add_load(sinks, event, change->now_ns);
        } else if (event->type == EVENT_PROBE) {
            add_probe(sinks, event);
        } else {
            struct perfmap_journal_retire retire = {record_of(event, PERFMAP_JOURNAL_RETIRE),
                                                    event->symbol->start};
            add_record(&sinks->bytes, &retire, sizeof retire, "", 0);
        }
    }
    return pm_journal_file_append(&journal, &sinks->bytes, change->now_ns);
}

static int write_header(const struct sinks *sinks) {
    struct perfmap_journal_header header = {
        .magic = PERFMAP_JOURNAL_MAGIC,
        .version = PERFMAP_JOURNAL_VERSION,
        .header_size = sizeof header,
        .id = sinks->context->id,
        .parent_id = sinks->context->parent_id,
        .opened_ns = sinks->context->opened_ns,
        .opened_realtime_ns = sinks->context->opened_realtime_ns,
        .snapshot_sequence = sinks->registry->sequence,
        .snapshot_ns = monotonic_ns(),
    };
    pm_process_describe(&header);
    return pm_journal_file_begin(&journal, &header);
}

int pm_journal_add(const struct buffer *records, uint64_t now_ns) {
    return pm_journal_file_append(&journal, records, now_ns);
}

static int write_records(struct buffer *bytes, const struct address_index *records) {
    bytes->size = 0;
    INDEX_EACH (const union interpreter_record *, record, records) {
        buffer_add(bytes, record, record->head.size);
        if (bytes->size < SNAPSHOT_WRITE)
            continue;
        int error = pm_journal_file_append(&journal, bytes, monotonic_ns());
        if (error)
            return error;
        bytes->size = 0;
    }
    return pm_journal_file_append(&journal, bytes, monotonic_ns());
}

static int write_snapshot(struct sinks *sinks, const char *path) {
    struct journal_file old = journal;
    journal = (struct journal_file){.log = old.log};
    last_image = 0;
    int error = pm_log_draft(&journal.log, path, &old.log) ?: write_header(sinks);
    error = error ?: pm_sink_replay(sinks, write_change);
    error = error ?: write_records(&sinks->bytes, &sinks->interpreters->ranges);
    error = error ?: write_records(&sinks->bytes, &sinks->interpreters->functions);
    error = pm_log_end_draft(&journal.log, &old.log, error);
    if (error) {
        pm_journal_file_unmap(&journal);
        old.log = journal.log;
        journal = old;
        return error;
    }
    pm_journal_file_end(&old, PERFMAP_JOURNAL_END_REPLACED);
    pm_journal_file_unmap(&old);
    pm_log_close(&old.log);
    return pm_journal_file_announce(&journal);
}

static int start(struct sinks *sinks, char path[PERFMAP_PATH_SIZE]) {
    struct file_name name = own_file(sinks->context, FILE_JOURNAL);
    return pm_folder_path(&sinks->context->folder, name, path) ?: write_snapshot(sinks, path);
}

static int drop_history(struct sinks *sinks) {
    return write_snapshot(sinks, journal.log.file.path);
}

static void stop(struct sinks *sinks, bool failed) {
    if (failed)
        pm_journal_file_mark_stopped(&journal);
    else if (!sinks->context->forked)
        pm_journal_file_end(&journal, PERFMAP_JOURNAL_END_CLOSED);
}

static void before_close(struct sinks *sinks) {
    (void)sinks;
    pm_journal_file_unmap(&journal);
}

const struct sink pm_journal_sink = {
    .bit = PERFMAP_SINK_JOURNAL,
    .name = "journal",
    .start = start,
    .write = write_change,
    .stop = stop,
    .drop_history = drop_history,
    .log = &journal.log,
    .before_close = before_close,
};
