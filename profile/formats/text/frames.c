#include "profile/formats/text/frames.h"

#include "base/process.h"
#include "perfmap/files/file_name.h"
#include "profile/formats/elf/demangle.h"
#include "profile/formats/frame_names.h"
#include "profile/runtimes/names.h"

#define FIRST_KERNEL_ADDRESS UINT64_C(0xff00000000000000)
#define RUST_HASH "::h0123456789abcdef"

static bool is_kernel_file(const char *path) {
    static const char *const kernels[] = {"[kernel", "[guest.kernel", "vmlinux", NULL};
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *extension = strstr(name, ".ko");
    return has_any_prefix(name, kernels) || (extension && strchr(".", extension[strlen(".ko")]));
}

static enum code_origin origin_of(const struct text_frame *frame) {
    const char *path = frame->module ?: UNKNOWN_FRAME_NAME;
    /* An unwinder that fails ends the chain with -1. */
    bool has_kernel_address = frame->address >= FIRST_KERNEL_ADDRESS &&
                              frame->address != UINT64_MAX && strcmp(path, "[vsyscall]") != 0;
    if (frame->origin == ORIGIN_KERNEL || has_kernel_address || is_kernel_file(path))
        return ORIGIN_KERNEL;
    if (strcmp(path, UNKNOWN_FRAME_NAME) == 0)
        return ORIGIN_UNKNOWN;
    enum file_kind kind = pm_file_name_parse(path).kind;
    if (kind == FILE_PERF_MAP)
        return ORIGIN_PERF_MAP;
    bool is_memory = mapping_holds_no_file(path) || g_str_has_prefix(path, "[JIT]");
    return is_memory || kind == FILE_IMAGE || kind == FILE_INJECTED ? ORIGIN_GENERATED
                                                                    : ORIGIN_FILE;
}

/* Both a symbol and a path may hold brackets, but a path begins with "/" or "[". */
char *find_module(const char *text) {
    if (!g_str_has_suffix(text, ")"))
        return NULL;
    const char *last = NULL, *last_path = NULL;
    for (const char *open = text; (open = strchr(open, '(')); open++) {
        if (open > text && open[-1] != ' ')
            continue;
        last = open;
        if (open[1] == '/' || open[1] == '[' || strcmp(open, "(inlined)") == 0)
            last_path = open;
    }
    return (char *)(last_path ? last_path : last);
}

char *find_offset(const char *text, const char *end) {
    const char *digits = end;
    while (digits > text && g_ascii_isxdigit(digits[-1]))
        digits--;
    const char *plus = digits - MIN(digits - text, 3);
    return digits < end && plus > text && g_str_has_prefix(plus, "+0x") ? (char *)plus : NULL;
}

static void cut_offset(char *text) {
    char *offset = find_offset(text, text + strlen(text));
    if (offset)
        *offset = '\0';
}

void text_frame_split(struct text_frame *frame, bool expect_module) {
    char *text = frame->symbol, *open = find_module(text);
    if (open && strcmp(open, "(inlined)") == 0) {
        frame->inlined = true;
        *open = '\0';
    } else if (open && (expect_module || open == text || find_offset(text, open - 1))) {
        open[strlen(open) - 1] = '\0';
        cut_offset(open + 1);
        cut_suffix(open + 1, DELETED_SUFFIX);
        frame->module = open + 1;
        *open = '\0';
    }
    cut_offset(g_strchomp(text));
    if (!*text || strcmp(text, UNKNOWN_FRAME_NAME) == 0)
        frame->symbol = NULL;
    frame->origin = origin_of(frame);
}

struct text_stack *text_stack_new(void) {
    struct text_stack *stack = g_new(struct text_stack, 1);
    stack->frames = g_array_new(FALSE, FALSE, sizeof(struct text_frame));
    stack->strings = g_string_chunk_new(1 << 12);
    return stack;
}

void text_stack_free(struct text_stack *stack) {
    g_array_unref(stack->frames);
    g_string_chunk_free(stack->strings);
    g_free(stack);
}

void text_stack_clear(struct text_stack *stack) {
    g_array_set_size(stack->frames, 0);
    g_string_chunk_clear(stack->strings);
}

struct text_frame *text_stack_add(struct text_stack *stack, const char *text) {
    struct text_frame frame = {.symbol = g_string_chunk_insert(stack->strings, text)};
    g_array_append_val(stack->frames, frame);
    return text_stack_at(stack, stack->frames->len - 1);
}

bool text_stack_find_kernel(struct text_stack *stack) {
    static const char *const entry_points[] = {"entry_SYS",
                                               "do_syscall_",
                                               "asm_sysvec_",
                                               "asm_exc_",
                                               "asm_common_",
                                               "ret_from_fork",
                                               "secondary_startup_",
                                               "common_startup_64",
                                               "el0t_",
                                               "el0_",
                                               "el1h_",
                                               "cpu_startup_entry",
                                               NULL};
    bool found = false;
    for (guint i = stack->frames->len; i-- > 0;) {
        struct text_frame *frame = text_stack_at(stack, i);
        found = found || frame->origin == ORIGIN_KERNEL ||
                (frame->symbol && has_any_prefix(frame->symbol, entry_points));
        if (found)
            frame->origin = ORIGIN_KERNEL;
    }
    return found;
}

stack_id push_thread(struct profile *profile, const char *name) {
    if (!*name)
        return EMPTY_STACK;
    return profile_push(profile, EMPTY_STACK, profile_add_named(profile, name, FRAME_THREAD));
}

location_id add_published_name(struct profile *profile, const char *name) {
    struct frame frames[JOURNAL_FRAMES_MAX];
    uint32_t count = (uint32_t)frames_of_published_name(profile, name, false, frames);
    return profile_add_location(profile,
                                &(struct location){.frame_count = count, .frames = frames});
}

static location_id add_unnamed(struct profile *profile, const struct text_frame *frame) {
    const char *name = frame->origin == ORIGIN_KERNEL ? KERNEL_FRAME_NAME : UNKNOWN_FRAME_NAME;
    if (frame->origin != ORIGIN_FILE)
        return profile_add_named(profile, name, FRAME_UNNAMED);
    struct frame unnamed = {.function = add_unnamed_in_file(profile, frame->module)};
    return profile_add_location(profile, &(struct location){.frame_count = 1, .frames = &unnamed});
}

/* bcc takes Rust's older symbols for C++, which leaves their hash and escapes in the name. */
static char *demangle_rust_again(const char *name) {
    g_auto(GStrv) parts = g_strsplit(name, "::", 0);
    g_autoptr(GString) mangled = g_string_new("_ZN");
    for (char **part = parts; *part; part++)
        g_string_append_printf(mangled, "%zu%s", strlen(*part), *part);
    return demangle(g_string_append_c(mangled, 'E')->str, WITHOUT_PARAMETERS);
}

static bool ends_in_rust_hash(const char *name) {
    size_t length = strlen(name);
    const char *hash = name + length - MIN(length, strlen(RUST_HASH));
    return g_str_has_prefix(hash, "::h") && strspn(hash + 3, HEX_DIGITS) == 16;
}

/* The symbol demangled and without a version, or NULL if it is so already. */
static char *plain_name(const char *symbol, enum code_origin origin) {
    if (ends_in_rust_hash(symbol))
        return demangle_rust_again(symbol);
    /* Code of unknown origin may be generated, and named after a path such as "/@types/a.js". */
    const char *at = strchr(symbol, '@');
    bool has_version = at && (origin == ORIGIN_FILE || at[1] == '@' || strstr(at, "@GLIBC"));
    if (is_mangled(symbol) || has_version || strstr(symbol, " [clone ."))
        return demangle(symbol, WITH_PARAMETERS);
    return NULL;
}

static enum frame_kind kind_of(const struct text_frame *frame, const char *name) {
    if (frame->inlined)
        return FRAME_INLINED;
    if (frame->origin == ORIGIN_KERNEL)
        return FRAME_KERNEL;
    return frame->origin == ORIGIN_FILE ? frame_kind_of_native(name)
                                        : frame_kind_from_name(name, FRAME_NATIVE);
}

static location_id add_frame(struct profile *profile, const struct text_frame *frame) {
    if (!frame->symbol)
        return add_unnamed(profile, frame);
    bool is_generated = frame->origin == ORIGIN_PERF_MAP || frame->origin == ORIGIN_GENERATED;
    if ((is_generated && !frame->inlined) ||
        (frame->origin == ORIGIN_UNKNOWN && frame_name_lists_inlined_calls(frame->symbol)))
        return add_published_name(profile, frame->symbol);
    g_autofree char *plain = plain_name(frame->symbol, frame->origin);
    const char *name = plain ?: frame->symbol;
    return profile_add_named(profile, name, kind_of(frame, name));
}

struct frame_cache *frame_cache_new(void) {
    struct frame_cache *cache = g_new(struct frame_cache, 1);
    for (enum code_origin origin = 0; origin < CODE_ORIGINS; origin++)
        cache->by_symbol[origin] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return cache;
}

void frame_cache_free(struct frame_cache *cache) {
    for (enum code_origin origin = 0; origin < CODE_ORIGINS; origin++)
        g_hash_table_unref(cache->by_symbol[origin]);
    g_free(cache);
}

location_id frame_cache_locate(struct frame_cache *cache, struct profile *profile,
                               const struct text_frame *frame, frame_adder *add) {
    if (!frame->symbol || frame->inlined)
        return add(profile, frame);
    GHashTable *known = cache->by_symbol[frame->origin];
    gpointer location;
    if (!g_hash_table_lookup_extended(known, frame->symbol, NULL, &location)) {
        char *as_written = g_strdup(frame->symbol);
        location = GUINT_TO_POINTER(add(profile, frame));
        g_hash_table_insert(known, as_written, location);
    }
    return GPOINTER_TO_UINT(location);
}

stack_id text_stack_push(const struct text_stack *stack, struct profile *profile,
                         struct frame_cache *cache, stack_id caller) {
    for (guint i = stack->frames->len; i-- > 0;)
        caller =
            profile_push(profile, caller,
                         frame_cache_locate(cache, profile, text_stack_at(stack, i), add_frame));
    return caller;
}
