#include "profile/symbolizer/generated_frames.h"

#include <string.h>
#include <stubscope/perfmap.h>

#include "profile/symbolizer/demangle.h"

static enum frame_kind foreign_kind(const char *name, bool is_jvm) {
    /* CPython's trampolines each stand for a function that the interpreter runs. */
    if (g_str_has_prefix(name, "py::"))
        return FRAME_INTERPRETER;
    /* Every spelling of a Java method has a class: "A.run", "LA;::run" or "LA;run()V". */
    if (is_jvm && !strpbrk(name, ".;"))
        return frame_kind_from_name(name, FRAME_STUB);
    if (g_str_has_prefix(name, "Generate") && g_str_has_suffix(name, "Stub"))
        return FRAME_STUB; /* .NET */
    return frame_kind_of_generated(name);
}

static enum frame_kind journal_kind(const struct code_symbol *symbol) {
    if (symbol->kind == PERFMAP_KIND_STUB)
        return FRAME_STUB;
    if (symbol->kind == PERFMAP_KIND_INTERPRETER)
        return FRAME_INTERPRETER;
    /* Compiled is also what a producer gets who does not say. */
    return frame_kind_of_generated(symbol->symbol);
}

static size_t journal_frames(const struct code_symbol *symbol, uint64_t address,
                             struct frame *frames) {
    const char *inlined[INLINE_DEPTH_MAX];
    size_t count = journal_inlined_at(symbol, address, inlined);
    for (size_t i = 0; i < count; i++)
        frames[i] = (struct frame){inlined[count - 1 - i], FRAME_INLINED};
    frames[count] = (struct frame){symbol->symbol, journal_kind(symbol)};
    return count + 1;
}

/* perf-map-agent's "LOuter;::run->LInner;::get" */
static size_t unfolded_frames(struct locations *locations, const char *name, struct frame *frames) {
    g_auto(GStrv) parts = g_strsplit(name, "->", INLINE_DEPTH_MAX);
    size_t count = g_strv_length(parts);
    for (size_t i = 0; i < count; i++)
        frames[count - 1 - i] =
            (struct frame){locations_keep(locations, parts[i]), i ? FRAME_INLINED : FRAME_COMPILED};
    return count;
}

static size_t foreign_frames(struct locations *locations, const char *name, bool is_jvm,
                             struct frame *frames) {
    if (frame_name_lists_inlined_calls(name))
        return unfolded_frames(locations, name, frames);
    /* LLVM's JITs publish linker names, and an overload may come at any time. */
    if (g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R")) {
        g_autofree char *plain = demangle(name, WITH_PARAMETERS);
        name = locations_keep(locations, plain);
    }
    *frames = (struct frame){name, foreign_kind(name, is_jvm)};
    return 1;
}

const struct location *generated_frames(struct session *session,
                                        const struct recorded_process *process,
                                        const struct code_source *source,
                                        const struct code_symbol *symbol, uint64_t address) {
    struct locations *locations = session->locations;
    bool from_journal = source->format == CODE_FORMAT_JOURNAL;
    uint64_t key = from_journal && symbol->detail_size ? address : 0;
    const struct location *location = locations_recall(locations, symbol, key);
    if (location)
        return location;
    if (!*symbol->symbol)
        return location_unnamed(locations, source->file.path, DOUBT_NOT_IN_PUBLISHED,
                                UNKNOWN_FRAME_NAME);
    struct frame frames[INLINE_DEPTH_MAX + 1];
    size_t count = from_journal
                       ? journal_frames(symbol, address, frames)
                       : foreign_frames(locations, symbol->symbol, process->is_jvm, frames);
    location = location_named(locations, source->file.path, frames, count);
    return locations_remember(locations, symbol, key, location);
}
