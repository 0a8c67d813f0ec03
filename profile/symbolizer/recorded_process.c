#include "profile/symbolizer/recorded_process.h"

#include <fcntl.h>

#include "profile/symbolizer/code_source.h"

/* A process's start is known to a clock tick, and a recording's to a second. */
#define START_SLACK_US G_USEC_PER_SEC

struct recorded_process *recorded_process_new(pid_t pid, uint64_t began) {
    struct recorded_process *process = g_new(struct recorded_process, 1);
    *process = (struct recorded_process){.pid = pid, .began = began, .root = AT_FDCWD};
    return process;
}

void recorded_process_free(struct recorded_process *process) {
    while (process) {
        struct recorded_process *previous = process->previous;
        timeline_clear(&process->mappings);
        g_clear_pointer(&process->sources, g_ptr_array_unref);
        code_source_free(process->perf_map);
        g_free(process);
        process = previous;
    }
}

void recorded_process_observe(struct recorded_process *process, struct session *session) {
    struct process_identity identity;
    if (!process_identify(process->pid, &identity, NULL) ||
        identity.started > session_latest(session, process->began) ||
        identity.started + START_SLACK_US < process->born_after)
        return;
    process->identity = identity;
    process->identified = true;
    process->born_after = MAX(process->born_after, identity.started);
    keeper_root(&session->keeper, process->pid, &process->root);
}

static void add_piece(struct timeline *mappings, const struct mapping *whole, uint64_t start,
                      uint64_t end, uint64_t time) {
    if (start >= end)
        return;
    struct mapping *piece = g_new(struct mapping, 1);
    *piece = (struct mapping){
        .span = {.address = start, .size = end - start, .since = time},
        .offset = whole->offset + (start - whole->span.address),
        .binary = whole->binary,
    };
    timeline_begin(mappings, &piece->span);
}

void recorded_process_map(struct recorded_process *process, const struct mapping_event *event,
                          struct binary *binary) {
    struct timeline *mappings = &process->mappings;
    uint64_t end = event->start + event->length;
    for (struct span *span; (span = timeline_overlap(mappings, event->start, event->length));) {
        const struct mapping *old = (const struct mapping *)span;
        uint64_t old_end = span->address + span->size;
        /* Runtimes that flip page rights report the same memory again and again. */
        if (!binary && !old->binary && span->address <= event->start && end <= old_end)
            return;
        timeline_end(mappings, span, event->time);
        add_piece(mappings, old, span->address, event->start, event->time);
        add_piece(mappings, old, end, old_end, event->time);
    }
    const struct mapping whole = {{.address = event->start}, event->offset, binary};
    add_piece(mappings, &whole, event->start, end, event->time);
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

struct rival_search {
    const struct mapping *mapping;
    const struct mapping *rival;
};

static bool note_rival(const struct span *span, void *context) {
    struct rival_search *search = context;
    const struct mapping *other = (const struct mapping *)span;
    const struct mapping *mapping = search->mapping;
    bool moved = other->offset - span->address != mapping->offset - mapping->span.address;
    bool had_a_life = span->until > span->since;
    if (had_a_life && (other->binary != mapping->binary || (other->binary && moved)))
        search->rival = other;
    return !search->rival;
}

const struct mapping *recorded_process_rival(const struct recorded_process *process,
                                             uint64_t address, const struct mapping *mapping) {
    struct rival_search search = {.mapping = mapping};
    for (; process && !search.rival; process = process->parent)
        timeline_visit(&process->mappings, address, 0, note_rival, &search);
    return search.rival;
}
