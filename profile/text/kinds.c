/* A frame's kind, from the little that text says of it: its file, its address and its name. */
#include <string.h>
#include <stubscope/journal.h>

#include "profile/text/formats.h"

#define FIRST_KERNEL_ADDRESS UINT64_C(0xff00000000000000)

static const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_perf_map(const char *name) {
    return g_str_has_prefix(name, "perf-") && g_str_has_suffix(name, ".map");
}

static bool is_image(const char *name) {
    return g_str_has_prefix(name, "stubscope-") && strstr(name, PERFMAP_IMAGE_SUFFIX);
}

static bool is_kernel_file(const char *name) {
    return g_str_has_prefix(name, "[kernel") || g_str_has_prefix(name, "[guest.kernel") ||
           g_str_has_prefix(name, "vmlinux") || g_str_has_suffix(name, ".ko") ||
           strstr(name, ".ko.");
}

enum code_origin script_frame_origin(const struct script_frame *frame) {
    const char *name = frame->file ? base_name(frame->file) : "";
    bool is_vsyscall = strcmp(name, "[vsyscall]") == 0;
    if ((frame->address >= FIRST_KERNEL_ADDRESS && !is_vsyscall) || is_kernel_file(name))
        return ORIGIN_KERNEL;
    if (is_perf_map(name))
        return ORIGIN_PERF_MAP;
    if (g_str_has_prefix(name, "jitted-") || g_str_has_prefix(name, "memfd:") ||
        strcmp(name, "anon") == 0 || g_str_has_prefix(name, "[JIT]") || is_image(name))
        return ORIGIN_GENERATED;
    return frame->file ? ORIGIN_FILE : ORIGIN_UNKNOWN;
}

static frame_id intern_unnamed(struct profile *profile, const struct script_frame *frame) {
    enum code_origin origin = script_frame_origin(frame);
    /* Files of generated code have a process id in their name, which would split one function. */
    if (!frame->file || origin == ORIGIN_PERF_MAP || origin == ORIGIN_GENERATED)
        return profile_frame(profile, UNKNOWN_FRAME_NAME, FRAME_UNNAMED);
    if (*frame->file == '[')
        return profile_frame(profile, frame->file, FRAME_UNNAMED);
    g_autofree char *name = g_strconcat("[", base_name(frame->file), "]", NULL);
    return profile_frame(profile, name, FRAME_UNNAMED);
}

frame_id script_frame_intern(struct profile *profile, const struct script_frame *frame) {
    const char *name = frame->symbol;
    if (!name)
        return intern_unnamed(profile, frame);
    if (frame->inlined)
        return profile_frame(profile, name, FRAME_INLINED);
    switch (script_frame_origin(frame)) {
    case ORIGIN_KERNEL:
        return profile_frame(profile, name, FRAME_KERNEL);
    case ORIGIN_PERF_MAP:
    case ORIGIN_GENERATED:
        return profile_frame(profile, name, frame_kind_of_generated(name));
    case ORIGIN_FILE:
        /* V8 links generated code into its binary; libjvm's StubRoutines:: functions are C++. */
        if (!g_str_has_prefix(name, "Builtins_"))
            return profile_frame(profile, name, FRAME_NATIVE);
        return profile_frame(profile, name, frame_kind_of_generated(name));
    default:
        return profile_frame(profile, name, frame_kind_from_name(name, FRAME_NATIVE));
    }
}

/* "[unknown]", "[libc.so.6]", "[[vdso]]" or "0x7f12", but not a JVM's "[main tid=12]". */
static bool stands_for_no_name(const char *name) {
    if (g_str_has_prefix(name, "0x"))
        return name[2] && !name[2 + strspn(name + 2, "0123456789abcdef")];
    return *name == '[' && g_str_has_suffix(name, "]") && !strchr(name, ' ');
}

frame_id intern_by_name(struct profile *profile, const char *name, enum frame_kind otherwise) {
    enum frame_kind kind = otherwise;
    if (stands_for_no_name(name))
        kind = FRAME_UNNAMED;
    else if (g_str_has_prefix(name, AMBIGUOUS_FRAME_PREFIX))
        kind = FRAME_AMBIGUOUS;
    else if (otherwise == FRAME_NATIVE || otherwise == FRAME_COMPILED)
        kind = frame_kind_from_name(name, otherwise);
    return profile_frame(profile, name, kind);
}
