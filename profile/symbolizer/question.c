#include "profile/symbolizer/question.h"

#include <string.h>

#include "profile/symbolizer/generated_frames.h"

/* The longest that JVMTI was seen to take over reporting code that already ran. */
#define JVMTI_DELAY_NS 12000000

static void doubt_source(struct question *question, const struct code_source *source,
                         enum doubt doubt) {
    if (question->doubt != DOUBT_NOTHING_PUBLISHED && question->doubt != DOUBT_NOT_IN_PUBLISHED)
        return;
    if (doubt != DOUBT_NOTHING_PUBLISHED && doubt != question->doubt) {
        question->doubt = doubt;
        question->file = source->file.path;
    }
}

static const struct location *unnamed(const struct question *question,
                                      const struct code_source *source, enum doubt doubt) {
    return location_unnamed(question->session->locations, source->file.path, doubt,
                            UNKNOWN_FRAME_NAME);
}

static const struct location *named(const struct question *question,
                                    const struct code_source *source,
                                    const struct code_symbol *symbol) {
    return generated_frames(question->session, question->process, source, symbol,
                            question->address);
}

static const struct location *ambiguous(const struct question *question,
                                        const struct code_source *source, enum doubt doubt,
                                        const struct code_symbol *const rivals[2]) {
    return location_ambiguous(question->session->locations, source->file.path, doubt,
                              rivals[0]->symbol, rivals[1]->symbol);
}

/* Without a time, only an address that has had a single name is named. NULL if it had none. */
static const struct location *ask_untimed(const struct question *question,
                                          const struct code_source *source, enum doubt doubt) {
    struct locations *locations = question->session->locations;
    const struct location *location = locations_recall(locations, source, question->address);
    if (location)
        return location;
    const struct code_symbol *found[2];
    unsigned count = code_table_candidates(source->table, question->address, 0, found);
    if (!count)
        return NULL;
    /* A withdrawn line no longer says where it was, so any later one may have taken its place. */
    uint64_t first_void = source->progress.first_void;
    if (count > 1)
        location = ambiguous(question, source, doubt, found);
    else if (first_void && found[0]->span.since > first_void)
        location = location_ambiguous(locations, source->file.path, doubt, found[0]->symbol,
                                      "retired code");
    else
        location = named(question, source, found[0]);
    return locations_remember(locations, source, question->address, location);
}

/* Whether the address had one symbol for as long as the source's times may be off. */
static bool outlasts_clock_error(const struct question *question,
                                 const struct code_source *source) {
    uint64_t time = question->time, error = source->clock_error;
    const struct code_symbol *symbol =
        time > error ? code_table_find(source->table, question->address, time - error) : NULL;
    return symbol && symbol->span.until > time && symbol->span.until - time > error;
}

bool is_timed(const struct question *question, const struct code_source *source) {
    return question->session->options.clock == SAMPLE_CLOCK_MONOTONIC &&
           !source->progress.untimed && !source->inherited &&
           (!source->clock_error || outlasts_clock_error(question, source));
}

enum doubt untimed_doubt(const struct code_source *source) {
    if (source->inherited)
        return DOUBT_FORKED_EARLIER;
    return source->clock_error ? DOUBT_CLOCK_OFFSET : DOUBT_OTHER_CLOCK;
}

static const struct location *ask_without_time(const struct question *question,
                                               const struct code_source *source) {
    return ask_untimed(question, source, untimed_doubt(source));
}

/* Code that is known at other times only: a less exact file must not name it. */
static const struct location *refuse_if_known(const struct question *question,
                                              const struct code_source *source) {
    if (!ask_without_time(question, source))
        return NULL;
    return location_unnamed(question->session->locations, question->file, question->doubt,
                            UNKNOWN_FRAME_NAME);
}

static bool history_begins_after_recording(const struct question *question,
                                           const struct perfmap_journal_header *header) {
    uint64_t snapshot = header->opened_realtime_ns + (header->snapshot_ns - header->opened_ns);
    return header->snapshot_sequence && !header->parent_id &&
           (int64_t)(snapshot / 1000) > session_earliest(question->session, 1);
}

static const struct location *ask_journal(struct question *question,
                                          const struct code_source *source) {
    const struct perfmap_journal_header *header = &source->header;
    if (!is_timed(question, source)) {
        const struct location *location = ask_without_time(question, source);
        bool has_gap = location && history_begins_after_recording(question, header);
        return has_gap ? unnamed(question, source, DOUBT_HISTORY_DROPPED) : location;
    }
    const struct code_symbol *symbol =
        code_table_find(source->table, question->address, question->time);
    if (symbol)
        return named(question, source, symbol);
    if (header->snapshot_sequence && question->time < header->snapshot_ns) {
        doubt_source(question, source, DOUBT_HISTORY_DROPPED);
        return NULL;
    }
    question->settled_journal = header->id;
    if (question->doubt == DOUBT_HISTORY_DROPPED)
        question->doubt = DOUBT_NOT_IN_PUBLISHED;
    return refuse_if_known(question, source);
}

/* The line of the perf map that follows the dump's last load, or 0 if the map lacks that load. */
static uint64_t first_line_past_dump(const struct code_source *dump, struct code_source *map) {
    if (map->line_past_dump_known)
        return map->line_past_dump;
    map->line_past_dump_known = true;
    const struct code_symbol *last =
        code_table_find(dump->table, dump->progress.last_load.address, TIME_LATEST);
    const struct code_symbol *line = last ? code_table_first_like(map->table, last) : NULL;
    map->line_past_dump = line ? line->span.since + 1 : 0;
    return map->line_past_dump;
}

/* V8 buffers its dump and loses the end when it is killed, but it writes its map line by line. */
static const struct location *ask_past_dump(struct question *question,
                                            const struct code_source *dump,
                                            const struct code_symbol *symbol) {
    struct code_source *map = code_source_perf_map(question->process, question->session);
    const struct code_symbol *found[2];
    if (!map->table) {
        if (!dump->progress.cut_short)
            return symbol ? named(question, dump, symbol) : NULL;
        doubt_source(question, dump, DOUBT_DUMP_CUT_SHORT);
        /* An address that was reused before may well have been reused again. */
        return symbol ? ask_untimed(question, dump, DOUBT_DUMP_CUT_SHORT) : NULL;
    }
    unsigned count = code_table_candidates(map->table, question->address,
                                           first_line_past_dump(dump, map), found);
    if (!count || (count == 1 && symbol && strcmp(symbol->symbol, found[0]->symbol) == 0))
        return symbol ? named(question, dump, symbol) : NULL;
    /* A whole dump that the map does not continue: the map spells names in its own way. */
    if (symbol && !dump->progress.cut_short && !map->line_past_dump)
        return named(question, dump, symbol);
    if (count == 1 && !symbol)
        return named(question, map, found[0]);
    if (count == 1)
        found[1] = symbol;
    return ambiguous(question, dump, DOUBT_DUMP_CUT_SHORT, found);
}

static const struct location *ask_jitdump(struct question *question,
                                          const struct code_source *source) {
    if (!is_timed(question, source))
        return ask_without_time(question, source);
    uint64_t time = question->time + (question->process->reports_late ? JVMTI_DELAY_NS : 0);
    const struct code_symbol *symbol = code_table_find(source->table, question->address, time);
    if (time > source->progress.time)
        return ask_past_dump(question, source, symbol);
    return symbol ? named(question, source, symbol) : refuse_if_known(question, source);
}

/* What was live where such a file ends may have been replaced at any time since. An inherited
 * file need only reach the fork. */
static bool ends_too_early(const struct question *question, const struct code_source *source) {
    /* Only a journal can say that it has stopped, but the same fault may have met the others. */
    bool unfinished = source->unfinished || question->doubt == DOUBT_PUBLISHING_STOPPED;
    return unfinished && !source->inherited &&
           (!is_timed(question, source) || question->time > source->progress.time);
}

const struct location *ask_source(struct question *question, const struct code_source *source) {
    if (question->settled_journal && source->header.id == question->settled_journal)
        return NULL;
    if (!source->table || ends_too_early(question, source)) {
        doubt_source(question, source, source->doubt);
        return NULL;
    }
    doubt_source(question, source, DOUBT_NOT_IN_PUBLISHED);
    return source->format == CODE_FORMAT_JOURNAL ? ask_journal(question, source)
                                                 : ask_jitdump(question, source);
}

/* An exec keeps the pid, so the new program may have written the map afresh. */
static bool is_reused_after_exec(const struct question *question) {
    for (const struct recorded_process *later = question->process->became; later;
         later = later->became) {
        const struct mapping *mapping =
            recorded_process_mapping(later, question->address, TIME_LATEST);
        if (mapping && !mapping->binary)
            return true;
    }
    return false;
}

const struct location *ask_perf_map(struct question *question) {
    /* The map was rewritten with the journal, and has only the code that was live then; or it may
     * have stopped with the journal. */
    if (question->doubt == DOUBT_HISTORY_DROPPED || question->doubt == DOUBT_PUBLISHING_STOPPED)
        return NULL;
    const struct code_source *map = code_source_perf_map(question->process, question->session);
    doubt_source(question, map, map->table ? DOUBT_NOT_IN_PUBLISHED : map->doubt);
    const struct location *location =
        map->table ? ask_untimed(question, map, DOUBT_MAP_CONFLICT) : NULL;
    if (!location || location->naming != NAMING_NAMED || !is_reused_after_exec(question))
        return location;
    return location_ambiguous(question->session->locations, map->file.path, DOUBT_MAP_CONFLICT,
                              location->frames->name, "retired code");
}
