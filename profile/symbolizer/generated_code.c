#include "profile/symbolizer/generated_code.h"

#include <string.h>

#include "profile/published/jitdump_reader.h"
#include "profile/symbolizer/call_frames.h"
#include "profile/symbolizer/question.h"

struct answer {
    const struct location *location;
    const struct code_source *source;
};

static uint64_t load_time(const struct question *question, const struct code_source *source) {
    const struct code_symbol *symbol =
        code_table_find(source->table, question->address, question->time);
    return symbol ? symbol->span.since : 0;
}

/* Two generators in a process, or one that was closed and opened again, may use one address in
 * turn, and neither knows of the other. */
static struct answer settle(const struct question *question, struct answer one,
                            struct answer other) {
    if (!one.location || one.location->naming == NAMING_UNNAMED)
        return other;
    if (other.location->naming == NAMING_UNNAMED)
        return one;
    if (is_timed(question, one.source) && is_timed(question, other.source))
        return load_time(question, other.source) > load_time(question, one.source) ? other : one;
    const char *names[] = {one.location->frames->name, other.location->frames->name};
    if (one.location->naming == NAMING_NAMED && strcmp(names[0], names[1]) != 0)
        one.location = location_ambiguous(question->session->locations, one.location->file,
                                          untimed_doubt(one.source), names[0], names[1]);
    return one;
}

static const struct location *ask_sources(struct question *question, enum code_format format,
                                          bool inherited) {
    const GPtrArray *sources = question->process->sources;
    struct answer best = {0};
    for (unsigned i = sources ? sources->len : 0; i-- > 0;) {
        struct code_source *source = sources->pdata[i];
        if (source->format != format)
            continue;
        code_source_load(source, question->process, question->session);
        const struct location *location =
            source->inherited == inherited ? ask_source(question, source) : NULL;
        if (location)
            best = settle(question, best, (struct answer){location, source});
    }
    return best.location;
}

static const struct location *ask_timed_sources(struct question *question, bool inherited) {
    const struct location *location = ask_sources(question, CODE_FORMAT_JOURNAL, inherited);
    return location ? location : ask_sources(question, CODE_FORMAT_JITDUMP, inherited);
}

/* A child runs what its parent had at the fork, until it publishes something else there. */
static const struct location *ask_lineage(struct question *question, bool with_perf_maps) {
    for (;;) {
        struct recorded_process *process = question->process;
        const struct location *location = ask_timed_sources(question, false);
        if (!location && with_perf_maps)
            location = ask_perf_map(question);
        if (!location)
            location = ask_timed_sources(question, true);
        if (location || !process->parent || question->settled_journal)
            return location;
        /* The parent's map also has what it made after the fork, in memory that is not shared. */
        with_perf_maps &=
            recorded_process_mapping(process->parent, question->address, process->began) != NULL;
        question->time = process->began;
        question->process = process->parent;
    }
}

const struct location *generated_locate(struct session *session, struct recorded_process *process,
                                        uint64_t address, uint64_t time) {
    struct question question = {session, process, address, time, DOUBT_NOTHING_PUBLISHED, NULL, 0};
    const struct location *location = ask_lineage(&question, true);
    return location ? location
                    : location_unnamed(session->locations, question.file, question.doubt,
                                       UNKNOWN_FRAME_NAME);
}

const struct location *generated_locate_timed(struct session *session,
                                              struct recorded_process *process, uint64_t address,
                                              uint64_t time) {
    struct question question = {session, process, address, time, DOUBT_NOTHING_PUBLISHED, NULL, 0};
    const struct location *location = ask_lineage(&question, false);
    return location && location->naming == NAMING_NAMED ? location : NULL;
}

bool generated_frameless(struct session *session, struct recorded_process *process,
                         uint64_t address, uint64_t time, uint64_t *return_offset) {
    for (; process; time = process->began, process = process->parent) {
        for (unsigned i = process->sources ? process->sources->len : 0; i-- > 0;) {
            struct code_source *source = process->sources->pdata[i];
            if (source->format != CODE_FORMAT_JITDUMP || source->file.held < 0)
                continue;
            code_source_load(source, process, session);
            const struct code_symbol *symbol =
                source->table ? code_table_find(source->table, address, time) : NULL;
            if (!symbol)
                continue;
            uint64_t offset = jitdump_code_offset(symbol) + (address - symbol->span.address);
            return frame_state_from_code(source->file.held, offset, return_offset) ==
                   FRAME_STATE_MISSING;
        }
    }
    return false;
}
