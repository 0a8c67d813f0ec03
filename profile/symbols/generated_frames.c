#include "profile/symbols/generated_frames.h"

#include <stubscope/perfmap.h>

#include "profile/formats/frame_names.h"
#include "profile/formats/jitdump_reader.h"
#include "profile/runtimes/names.h"

static enum frame_kind journal_kind(const struct code_symbol *symbol) {
    if (symbol->kind == PERFMAP_KIND_STUB)
        return FRAME_STUB;
    if (symbol->kind == PERFMAP_KIND_INTERPRETER)
        return FRAME_INTERPRETER;
    /* Compiled is also the default, so the name may say more. */
    return frame_kind_of_generated(symbol->symbol);
}

enum frame_kind generated_kind(const struct code_source *source, const struct code_symbol *symbol,
                               bool in_jvm) {
    return code_format_has_journal_detail(source->format)
               ? journal_kind(symbol)
               : frame_kind_of_foreign(symbol->symbol, in_jvm);
}

function_id add_generated_function(struct profile *profile, const struct code_source *source,
                                   const struct code_symbol *symbol, bool in_jvm) {
    if (code_format_has_journal_detail(source->format))
        return add_published_function(profile, symbol->symbol, journal_kind(symbol));
    struct frame frames[JOURNAL_FRAMES_MAX];
    return frames[frames_of_published_name(profile, symbol->symbol, in_jvm, frames) - 1].function;
}

static size_t journal_frames(struct profile *profile, const struct code_symbol *symbol,
                             uint64_t address, struct frame *frames) {
    struct source_frame found[JOURNAL_FRAMES_MAX];
    size_t count = journal_frames_at(symbol, address, found);
    for (size_t i = 0; i < count; i++) {
        enum frame_kind kind = i + 1 < count ? FRAME_INLINED : journal_kind(symbol);
        frames[i] = (struct frame){add_published_function(profile, found[i].name, kind),
                                   found[i].line, profile_add_string(profile, found[i].file)};
    }
    return count;
}

/* For code that it has not optimized, V8 writes offsets in the bytecode in place of addresses. */
static bool has_true_lines(const struct code_match *match) {
    bool is_v8s = match->source->reader->jitdump.line_offset;
    enum tier tier = is_v8s ? parse_name(match->symbol->symbol).tier : TIER_UNKNOWN;
    return tier != TIER_INTERPRETER && tier != TIER_BASELINE;
}

static size_t other_frames(struct profile *profile, const struct code_match *match,
                           uint64_t address, bool in_jvm, struct frame *frames) {
    size_t count = frames_of_published_name(profile, match->symbol->symbol, in_jvm, frames);
    if (count == 1 && match->source->format == CODE_FORMAT_JITDUMP && has_true_lines(match)) {
        g_autofree char *file =
            jitdump_read_line(match->source->reader, match->symbol, address, &frames->line);
        frames->file = profile_add_string(profile, file);
    }
    return count;
}

location_id add_generated_location(struct profile *profile, struct versions *versions,
                                   const struct code_match *match, uint64_t address, bool in_jvm) {
    struct frame frames[JOURNAL_FRAMES_MAX];
    size_t count = code_format_has_journal_detail(match->source->format)
                       ? journal_frames(profile, match->symbol, address, frames)
                       : other_frames(profile, match, address, in_jvm, frames);
    version_id version = match->has_namesake
                             ? NO_VERSION
                             : versions_add_generated(versions, match->source, match->symbol,
                                                      frames[count - 1].function, in_jvm);
    if (version)
        address += profile_version(profile, version)->address - match->symbol->span.address;
    return profile_add_location(profile,
                                &(struct location){
                                    .address = address,
                                    .module = profile_add_string(profile, match->source->path),
                                    .tier = parse_name(match->symbol->symbol).tier,
                                    .version = version,
                                    .frame_count = (uint32_t)count,
                                    .frames = frames,
                                });
}
