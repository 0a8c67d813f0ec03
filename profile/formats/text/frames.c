#include "profile/formats/text/frames.h"

#include <stubscope/journal.h>

#include "base/process.h"
#include "profile/formats/elf/demangle.h"
#include "profile/formats/journal_reader.h"
#include "profile/runtimes/names.h"

#define FIRST_KERNEL_ADDRESS UINT64_C(0xff00000000000000)
#define RUST_HASH "::h0123456789abcdef"

static bool has_any_prefix(const char *text, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (**prefixes == *text && g_str_has_prefix(text, *prefixes))
            return true;
    return false;
}

static const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_kernel_module(const char *name) {
    static const char *const kernels[] = {"[kernel", "[guest.kernel", "vmlinux", NULL};
    return has_any_prefix(name, kernels) || g_str_has_suffix(name, ".ko") || strstr(name, ".ko.");
}

static bool is_generated_module(const char *path, const char *name) {
    static const char *const memory[] = {"/dev/shm/", "/memfd:", "[anon", "[JIT]", NULL};
    return mapping_is_anonymous(path) || has_any_prefix(path, memory) ||
           g_str_has_prefix(name, "jitted-") ||
           (g_str_has_prefix(name, "stubscope-") && strstr(name, PERFMAP_IMAGE_SUFFIX));
}

enum code_origin text_frame_origin(const struct text_frame *frame) {
    const char *path = frame->module ? frame->module : UNKNOWN_FRAME_NAME, *name = base_name(path);
    /* An unwinder that is lost ends the chain with -1. */
    bool has_kernel_address = frame->address >= FIRST_KERNEL_ADDRESS &&
                              frame->address != UINT64_MAX && strcmp(name, "[vsyscall]") != 0;
    if (frame->in_kernel || has_kernel_address || is_kernel_module(name))
        return ORIGIN_KERNEL;
    if (g_str_has_prefix(name, "perf-") && g_str_has_suffix(name, ".map"))
        return ORIGIN_PERF_MAP;
    if (is_generated_module(path, name))
        return ORIGIN_GENERATED;
    return strcmp(name, UNKNOWN_FRAME_NAME) == 0 ? ORIGIN_UNKNOWN : ORIGIN_FILE;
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
        frame->module = open + 1;
        *open = '\0';
    }
    cut_offset(g_strchomp(text));
    if (!*text || strcmp(text, UNKNOWN_FRAME_NAME) == 0)
        frame->symbol = NULL;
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
        found = found || text_frame_origin(frame) == ORIGIN_KERNEL ||
                (frame->symbol && has_any_prefix(frame->symbol, entry_points));
        frame->in_kernel = found;
    }
    return found;
}

static stack_id push(struct profile *profile, stack_id caller, const char *name,
                     enum frame_kind kind) {
    return profile_push(profile, caller, profile_add_named(profile, name, kind));
}

stack_id push_thread(struct profile *profile, const char *name) {
    return *name ? push(profile, EMPTY_STACK, name, FRAME_THREAD) : EMPTY_STACK;
}

stack_id push_inlined_calls(struct profile *profile, stack_id caller, const char *list) {
    g_auto(GStrv) names = g_strsplit(list, "->", INLINE_DEPTH_MAX);
    for (char **name = names; *name; name++)
        caller = push(profile, caller, *name, name == names ? FRAME_COMPILED : FRAME_INLINED);
    return caller;
}

static char *name_of_unnamed(const char *module, enum code_origin origin) {
    if (origin != ORIGIN_FILE)
        return g_strdup(origin == ORIGIN_KERNEL ? "[kernel]" : UNKNOWN_FRAME_NAME);
    if (*module == '[')
        return g_strdup(module);
    const char *name = base_name(module);
    size_t length =
        strlen(name) - (g_str_has_suffix(name, " (deleted)") ? strlen(" (deleted)") : 0);
    return g_strdup_printf("[%.*s]", (int)length, name);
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
    bool is_mangled = g_str_has_prefix(symbol, "_Z") || g_str_has_prefix(symbol, "_R");
    if (origin == ORIGIN_PERF_MAP || origin == ORIGIN_GENERATED)
        return is_mangled ? demangle(symbol, WITH_PARAMETERS) : NULL;
    if (ends_in_rust_hash(symbol))
        return demangle_rust_again(symbol);
    /* Code of unknown origin may be generated, and named after a path such as "/@types/a.js". */
    const char *at = strchr(symbol, '@');
    bool has_version = at && (origin == ORIGIN_FILE || at[1] == '@' || strstr(at, "@GLIBC"));
    if (is_mangled || has_version || strstr(symbol, " [clone ."))
        return demangle(symbol, WITH_PARAMETERS);
    return NULL;
}

static enum frame_kind kind_of(const char *name, enum code_origin origin) {
    switch (origin) {
    case ORIGIN_KERNEL:
        return FRAME_KERNEL;
    case ORIGIN_FILE:
        /* V8 links generated code into its binary; libjvm's StubRoutines:: functions are C++. */
        return g_str_has_prefix(name, "Builtins_") ? frame_kind_of_generated(name) : FRAME_NATIVE;
    case ORIGIN_UNKNOWN:
        return frame_kind_from_name(name, FRAME_NATIVE);
    default:
        return frame_kind_of_generated(name);
    }
}

static stack_id push_frame(struct profile *profile, stack_id stack,
                           const struct text_frame *frame) {
    enum code_origin origin = text_frame_origin(frame);
    if (!frame->symbol) {
        g_autofree char *name = name_of_unnamed(frame->module, origin);
        return push(profile, stack, name, FRAME_UNNAMED);
    }
    if (origin != ORIGIN_FILE && frame_name_lists_inlined_calls(frame->symbol))
        return push_inlined_calls(profile, stack, frame->symbol);
    g_autofree char *plain = plain_name(frame->symbol, origin);
    const char *name = plain ? plain : frame->symbol;
    return push(profile, stack, name, frame->inlined ? FRAME_INLINED : kind_of(name, origin));
}

stack_id text_stack_push(const struct text_stack *stack, struct profile *profile, stack_id caller) {
    for (guint i = stack->frames->len; i-- > 0;)
        caller = push_frame(profile, caller, text_stack_at(stack, i));
    return caller;
}
