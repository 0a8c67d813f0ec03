#include "profile/code/follow.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/error.h"
#include "base/file.h"
#include "perfmap/files/file_name.h"
#include "profile/code/clock_estimate.h"
#include "profile/code/find.h"
#include "profile/code/lookup.h"

static void end_names(struct code_source *source, enum cause fault) {
    source->fault = fault;
    if (source->format != CODE_FORMAT_PERF_MAP && !source->inherited)
        code_reader_end_names(source->reader);
}

static void read_file(struct code_source *source) {
    struct process_code *code = source->code;
    struct code_reader *reader = source->reader;
    if (!reader->progress.offset && reader->clock_offset == CLOCK_OFFSET_UNKNOWN &&
        code->identified)
        reader->clock_offset = code->identity.clock.monotonic;
    reader->finished = code->ended;
    process_code_set_limit(code, code->memory_limit);
    g_autoptr(GError) error = NULL;
    if (code_reader_read(reader, UINT64_MAX, &error) == READ_FAILED) {
        g_free(source->damage);
        source->damage = g_strdup(error->message);
        end_names(source,
                  reader->progress.offset ? CAUSE_PUBLISHED_DAMAGED : CAUSE_PUBLISHED_UNREADABLE);
    } else if (journal_has_stopped(reader)) {
        end_names(source, CAUSE_PUBLISHING_STOPPED);
    }
    code->line_past_dump_of = NULL;
    g_clear_pointer(&source->untimed_lookups, g_hash_table_unref);
}

/* Only the stamps can tell the time namespace of a process that /proc no longer shows. */
static void settle_clock(struct code_source *source) {
    const struct recording_clock *clock = source->code->clock;
    const struct read_progress *progress = &source->reader->progress;
    if (!clock || clock->kind != SAMPLE_CLOCK_MONOTONIC || !progress->offset_unknown ||
        progress->untimed || source->fault == CAUSE_PUBLISHED_UNREADABLE)
        return;
    int fd = source->reader->window.fd;
    struct clock_estimate estimate = estimate_clock(clock, fd, progress, source->mapped_at);
    source->clock_error = estimate.offset == CLOCK_OFFSET_UNKNOWN ? TIME_LATEST : estimate.error;
    if (!estimate.offset || estimate.offset == CLOCK_OFFSET_UNKNOWN)
        return;
    struct time_range fork = source->reader->fork;
    fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    code_source_reset(source);
    g_clear_pointer(&source->damage, g_free);
    code_reader_open(source->reader, fd);
    source->reader->fork = fork;
    source->reader->clock_offset = estimate.offset;
    source->fault = CAUSE_NONE;
    read_file(source);
}

/* After an exec or an exit, the path of a jitdump or a perf map is another program's. */
static bool may_be_replaced(const struct code_source *source) {
    bool is_journal = source->format == CODE_FORMAT_JOURNAL;
    if (source->fault || source->inherited || (source->code->ended && !is_journal))
        return false;
    return source->reader->journal.end == JOURNAL_REPLACED ||
           code_reader_is_unlinked(source->reader);
}

/* libperfmap replaces its files together, and its journal has all that the other two have. */
static bool repeats_journal(const struct code_source *source) {
    return source->format != CODE_FORMAT_JOURNAL &&
           process_code_newest(source->code, CODE_FORMAT_JOURNAL);
}

static bool go_on_to_successor(struct code_source *source) {
    if (!may_be_replaced(source))
        return false;
    int fd = code_source_open_successor(source);
    if (fd >= 0 && !repeats_journal(source))
        read_file(source);
    if (fd >= 0 && code_reader_open(source->reader, fd))
        return source->needs_reading = true;
    if (source->reader->journal.end == JOURNAL_REPLACED)
        end_names(source, CAUSE_HISTORY_DROPPED);
    return false;
}

/* Of a process that is gone, a journal from our own pid namespace still shows whose it is. */
static void notice_inheritance(const struct code_source *journal) {
    struct process_code *code = journal->code;
    const struct perfmap_journal_header *header = &journal->reader->journal.header;
    if (code->identified || !header->pid || header->pid == (uint32_t)code->pid ||
        header->pid_namespace != own_pid_namespace())
        return;
    for (guint i = 0; i < code->sources->len; i++) {
        struct code_source *source = process_code_source(code, i);
        source->inherited |= source->format != CODE_FORMAT_PERF_MAP && !source->mapped_at &&
                             pm_file_name_parse(source->path).pid == (pid_t)header->pid;
    }
}

void code_source_read(struct code_source *source) {
    if (!source->needs_reading)
        return;
    if (source->list) {
        process_code_set_limit(source->code, source->code->memory_limit);
        source->list_state = gdb_list_read(source->list, source->table);
        source->needs_reading = false;
        return;
    }
    code_source_open(source);
    struct code_reader *reader = source->reader;
    if (!source->fault && reader->window.fd >= 0) {
        if (code_source_is_own(source, reader->window.fd))
            read_file(source);
        else if (!reader->progress.offset)
            source->fault = CAUSE_STALE_MAP;
        while (go_on_to_successor(source))
            read_file(source);
        settle_clock(source);
        notice_inheritance(source);
    }
    /* A recording may have more processes than we may have descriptors. */
    if (source->code->ended && !may_hold_descriptor(source->reader->window.fd, HOLD_IF_ROOMY))
        code_reader_close(source->reader);
    source->needs_reading = false;
}

void process_code_refresh(struct process_code *code) {
    for (guint i = 0; i < code->sources->len; i++)
        process_code_source(code, i)->needs_reading = true;
}

bool process_code_follow_files(struct process_code *code) {
    bool changed = false;
    for (guint i = 0; i < code->sources->len; i++) {
        struct code_source *source = process_code_source(code, i);
        if (source->list)
            gdb_list_collect(source->list, source->table, &source->list_state);
        else if (source->format != CODE_FORMAT_PERF_MAP)
            code_source_hold(source);
        changed |= go_on_to_successor(source);
    }
    return changed;
}

static void tell_of_all_code(struct process_code *code, enum code_event event) {
    for (const struct code_symbol *symbol = code->listener ? process_code_next(code, NULL) : NULL;
         symbol; symbol = process_code_next(code, symbol))
        code->listener(event, symbol, code->listener_context);
}

/* V8 buffers its jitdump, but writes its perf map line by line. */
static enum code_format most_prompt_format(const struct process_code *code) {
    if (process_code_newest(code, CODE_FORMAT_JOURNAL))
        return CODE_FORMAT_JOURNAL;
    const struct code_source *map = process_code_newest(code, CODE_FORMAT_PERF_MAP);
    return map && map->reader->files ? CODE_FORMAT_PERF_MAP : CODE_FORMAT_JITDUMP;
}

static void read_listed_sources(struct process_code *code) {
    process_code_refresh(code);
    for (guint i = 0; i < code->sources->len; i++)
        if (code_source_is_listed(process_code_source(code, i)))
            code_source_read(process_code_source(code, i));
    process_code_end_earlier_programs(code);
}

/* An exec moves the start of the stack. A process that is exiting shows none. */
static void search_again(struct process_code *code) {
    struct process_identity now;
    if (!process_identify(code->pid, &now, NULL) || !now.start_stack ||
        now.start_ticks != code->identity.start_ticks)
        return;
    if (now.start_stack != code->identity.start_stack) {
        tell_of_all_code(code, CODE_RETIRED);
        g_ptr_array_set_size(code->sources, 0);
        code->line_past_dump_of = NULL;
        code->born_after = code->searched_at;
    }
    code->identity = now;
    code->searched_at = g_get_real_time();
    process_code_search(code);
    process_code_perf_map(code);
}

bool process_code_update(struct process_code *code, enum update_scope scope, GError **error) {
    if (scope == UPDATE_AND_SEARCH && !code->ended) {
        read_listed_sources(code); /* to their end, since an exec would drop them */
        search_again(code);
    }
    process_code_follow_files(code);
    enum code_format format = most_prompt_format(code);
    if (format != code->followed_format) {
        tell_of_all_code(code, CODE_RETIRED);
        code->followed_format = format;
        code->muted = true;
        read_listed_sources(code);
        code->muted = false;
        tell_of_all_code(code, CODE_LOADED);
    } else {
        read_listed_sources(code);
    }
    for (guint i = 0; i < code->sources->len; i++) {
        const struct code_source *source = process_code_source(code, i);
        if (source->damage && code_source_is_listed(source))
            return fail_with(error, ERROR_MALFORMED, "%s: %s", source->path, source->damage);
    }
    return true;
}

const struct code_source *process_code_stopped_journal(const struct process_code *code) {
    for (guint i = 0; i < code->sources->len; i++) {
        const struct code_source *source = process_code_source(code, i);
        if (source->fault == CAUSE_PUBLISHING_STOPPED || source->fault == CAUSE_HISTORY_DROPPED)
            return source;
    }
    return NULL;
}

static void list_damage(const struct code_source *source, GPtrArray *messages) {
    const struct read_progress *progress = &source->reader->progress;
    const struct recording_clock *clock = source->code->clock;
    const char *path = source->path;
    bool is_map = source->format == CODE_FORMAT_PERF_MAP;
    if (source->damage)
        g_ptr_array_add(messages, g_strdup_printf("%s: %s", path, source->damage));
    if (source->list_state.damage)
        g_ptr_array_add(messages, g_strdup_printf("%s of process %d: %s", path, source->code->pid,
                                                  source->list_state.damage));
    if (progress->skipped)
        g_ptr_array_add(messages,
                        g_strdup_printf("%s: skipped %" PRIu64
                                        " damaged %s, the first at %s %" PRIu64,
                                        path, progress->skipped, is_map ? "lines" : "records",
                                        is_map ? "line" : "offset", progress->first_skip));
    /* A runtime that runs on, or that we ended, has more in its buffer: that is no damage. */
    if (progress->cut_short && clock && !clock->live)
        g_ptr_array_add(messages,
                        g_strdup_printf("%s: the file ends inside the record at offset %" PRIu64,
                                        path, progress->offset));
    if (progress->no_newline)
        g_ptr_array_add(messages,
                        g_strdup_printf("%s: the last line has no newline, so its name may be cut "
                                        "short",
                                        path));
    if (code_table_usage(source->table).overflowed ||
        (source->functions && code_table_usage(source->functions).overflowed))
        g_ptr_array_add(messages, g_strdup_printf("%s: the process's names need more than 2 GiB, "
                                                  "so some were left out",
                                                  path));
}

void process_code_list_damage(const struct process_code *code, GPtrArray *messages) {
    for (guint i = 0; i < code->sources->len; i++)
        list_damage(process_code_source(code, i), messages);
}
