#include "profile/process/recorded_process.h"

struct recorded_process *recorded_process_new(const struct recording_clock *clock, pid_t pid,
                                              uint64_t began) {
    struct recorded_process *process = g_new(struct recorded_process, 1);
    *process = (struct recorded_process){.began = began, .code = process_code_new(pid)};
    process->code->clock = clock;
    process->code->began = began;
    process->code->born_after = recording_clock_earliest(clock, began);
    process->code->ended = !clock->live;
    process->code->reads_frames = process->code->reads_stacks = true;
    return process;
}

void recorded_process_free(struct recorded_process *process) {
    timeline_clear(&process->mappings);
    process_code_free(process->code);
    g_free(process);
}

static void add_piece(struct timeline *mappings, const struct mapping *whole, uint64_t start,
                      uint64_t end, uint64_t time) {
    if (start >= end)
        return;
    struct mapping *piece = g_new(struct mapping, 1);
    *piece = (struct mapping){
        .span = {.address = start, .size = end - start, .since = time},
        .offset = mapping_file_offset(whole, start),
        .binary = whole->binary,
    };
    timeline_begin(mappings, &piece->span);
}

void recorded_process_map(struct recorded_process *process, const struct mapping *mapping) {
    struct timeline *mappings = &process->mappings;
    uint64_t start = mapping->span.address, end = start + mapping->span.size;
    uint64_t time = mapping->span.since;
    for (struct span *span;
         start < end && (span = timeline_overlap(mappings, start, end - start));) {
        const struct mapping *old = (const struct mapping *)span;
        uint64_t old_end = span->address + span->size;
        /* Runtimes that flip page rights, or grow a code cache, report the same memory again and
         * again. What is cached of its code stays valid only if its mapping does. */
        if (!mapping->binary && !old->binary) {
            add_piece(mappings, mapping, start, span->address, time);
            start = old_end;
            continue;
        }
        timeline_end(mappings, span, time);
        add_piece(mappings, old, span->address, start, time);
        add_piece(mappings, old, end, old_end, time);
    }
    add_piece(mappings, mapping, start, end, time);
}

/* Memory stays on record, since a perf map may still list the code that was there. */
static bool free_if_old(struct span *span, void *process) {
    bool is_old = ((struct mapping *)span)->binary &&
                  span->until < ((const struct recorded_process *)process)->needed_from;
    if (is_old)
        g_free(span);
    return is_old;
}

void recorded_process_forget(struct recorded_process *process) {
    if (!process->needed_from)
        return;
    process_code_forget(process->code, process->needed_from, FORGET_NAMES);
    span_set_remove_if(&process->mappings.ended, free_if_old, process);
}

bool recorded_process_maps_file(const struct recorded_process *process, uint64_t address,
                                uint64_t size) {
    const struct span *span;
    for (uint64_t end = address + size;
         address < end && (span = timeline_overlap(&process->mappings, address, end - address));
         address = span->address + span->size) {
        const struct binary *binary = ((const struct mapping *)span)->binary;
        if (binary && !binary->file.is_image)
            return true;
    }
    return false;
}

const struct mapping *recorded_process_mapping(const struct recorded_process *process,
                                               uint64_t address, uint64_t time) {
    for (; process; time = process->began, process = process->parent) {
        const struct span *span = timeline_find(&process->mappings, address, time);
        if (span)
            return (const struct mapping *)span;
    }
    return NULL;
}

struct time_range recorded_process_mapping_holds(const struct recorded_process *process,
                                                 const struct mapping *mapping) {
    /* It may yet put one of its own over an inherited one. */
    bool lasts = mapping && mapping->span.until == TIME_NEVER &&
                 (!process->parent ||
                  timeline_overlap(&process->mappings, mapping->span.address, 1) == &mapping->span);
    return lasts ? (struct time_range){mapping->span.since, TIME_LATEST} : (struct time_range){0};
}

struct recorded_process *recorded_process_ask_parent(const struct recorded_process *process,
                                                     struct code_query *query) {
    /* Only machine code is ever shared. An interpreter's functions are each process's own. */
    if (!process->code->shared_with_forks || query->for_function)
        query->time = process->began;
    query->for_child = true;
    /* The parent's map also has what it made after the fork, in memory that is not shared. */
    query->without_perf_map |=
        !recorded_process_mapping(process->parent, query->address, process->began);
    return process->parent;
}

/* An exec keeps the pid, so the new program may have written the map afresh. */
static bool is_reused_after_exec(const struct recorded_process *process, uint64_t address) {
    for (const struct recorded_process *later = process->became; later; later = later->became) {
        const struct mapping *mapping = recorded_process_mapping(later, address, TIME_LATEST);
        if (mapping && !mapping->binary)
            return true;
    }
    return false;
}

struct code_match recorded_process_find(const struct recorded_process *process,
                                        struct code_query query) {
    struct code_match miss = {.cause = CAUSE_NOTHING_PUBLISHED};
    for (; process; process = recorded_process_ask_parent(process, &query)) {
        struct code_match match = process_code_find(process->code, query);
        if (query.for_child)
            match.holds = (struct time_range){0};
        if (match.symbol && !match.rival && match.source->format == CODE_FORMAT_PERF_MAP &&
            is_reused_after_exec(process, query.address)) {
            match.rival = RETIRED_CODE;
            match.cause = CAUSE_MAP_CONFLICT;
        }
        if (match.conclusive)
            return match;
        if (cause_gives_way(miss.cause, match.cause))
            miss = match;
    }
    return miss;
}

struct other_search {
    const struct mapping *mapping;
    const struct mapping *found;
};

static bool note_if_other(const struct span *span, void *context) {
    struct other_search *search = context;
    const struct mapping *other = (const struct mapping *)span, *mapping = search->mapping;
    bool moved = mapping_file_offset(other, 0) != mapping_file_offset(mapping, 0);
    bool had_a_life = span->until > span->since;
    if (had_a_life && (other->binary != mapping->binary || (other->binary && moved)))
        search->found = other;
    return !search->found;
}

const struct mapping *recorded_process_other_mapping(const struct recorded_process *process,
                                                     uint64_t address,
                                                     const struct mapping *mapping) {
    struct other_search search = {.mapping = mapping};
    for (; process && !search.found; process = process->parent)
        timeline_visit(&process->mappings, address, ALL_TIME, note_if_other, &search);
    return search.found;
}
