#include "profile/symbols/interpreted_frames.h"

#include "base/hash.h"

#define NO_POSITION UINT64_MAX

/* Without an address: the word may be anything that was on the stack. */
static location_id add_location(struct profile *profile, const struct code_match *match,
                                uint64_t position) {
    struct frame frame = {0};
    struct location location = {.tier = TIER_INTERPRETER, .frame_count = 1, .frames = &frame};
    if (match->symbol && !match->rival) {
        frame.function = profile_add_function(profile, match->symbol->symbol, FRAME_INTERPRETER);
        location.module = profile_add_string(profile, match->source->path);
        const char *file;
        if (position != NO_POSITION &&
            code_function_line(match->symbol, position, &file, &frame.line))
            frame.file = profile_add_string(profile, file);
    } else {
        frame.function = profile_add_function(profile, UNKNOWN_FRAME_NAME, FRAME_UNNAMED);
        location.cause = match->cause > CAUSE_NOT_IN_PUBLISHED ? match->cause : CAUSE_NO_FUNCTION;
    }
    return profile_add_location(profile, &location);
}

location_id locate_interpreted(struct interpreted_frames *cache, struct profile *profile,
                               struct recorded_process *process, uint64_t time,
                               const struct stack_frame *frame) {
    uint64_t position = frame->flags & STACK_FRAME_HAS_POSITION ? frame->position : NO_POSITION;
    uint64_t hash = frame->function * GOLDEN_RATIO + position;
    struct interpreted_frame *entry = &cache->entries[hash_slot(hash, INTERPRETED_CACHE_BITS)];
    if (entry->process == process && entry->function == frame->function &&
        entry->position == position && entry->holds.from <= time && time <= entry->holds.to)
        return entry->location;

    struct code_match match = recorded_process_find(
        process, (struct code_query){frame->function, time, .for_function = true});
    *entry = (struct interpreted_frame){process, frame->function, position, match.holds,
                                        add_location(profile, &match, position)};
    return entry->location;
}
