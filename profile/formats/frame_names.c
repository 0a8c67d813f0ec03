#include "profile/formats/frame_names.h"

#include "profile/formats/elf/demangle.h"
#include "profile/runtimes/names.h"

function_id add_unnamed_in_file(struct profile *profile, const char *path) {
    g_autofree char *base = g_path_get_basename(path);
    g_autofree char *name = *path == '[' ? g_strdup(path) : g_strdup_printf("[%s]", base);
    return profile_add_function(profile, name, FRAME_UNNAMED);
}

/* LLVM's JITs publish linker names, and an overload may come at any time. */
static char *demangle_published(const char *name) {
    return is_mangled(name) ? demangle(name, WITH_PARAMETERS) : NULL;
}

function_id add_published_function(struct profile *profile, const char *name,
                                   enum frame_kind kind) {
    g_autofree char *demangled = demangle_published(name);
    return profile_add_function(profile, demangled ?: name, kind);
}

static size_t unfolded_frames(struct profile *profile, const char *name, struct frame *frames) {
    g_auto(GStrv) parts = g_strsplit(name, INLINED_CALL_SEPARATOR, JOURNAL_FRAMES_MAX);
    size_t count = g_strv_length(parts);
    for (size_t i = 0; i < count; i++)
        frames[count - 1 - i] =
            (struct frame){.function = profile_add_function(profile, parts[i],
                                                            i ? FRAME_INLINED : FRAME_COMPILED)};
    return count;
}

size_t frames_of_published_name(struct profile *profile, const char *name, bool in_jvm,
                                struct frame *frames) {
    if (frame_name_lists_inlined_calls(name))
        return unfolded_frames(profile, name, frames);
    g_autofree char *demangled = demangle_published(name);
    name = demangled ?: name;
    *frames = (struct frame){
        .function = profile_add_function(profile, name, frame_kind_of_foreign(name, in_jvm))};
    return 1;
}
