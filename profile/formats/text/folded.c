/* Folded stacks: "outer;inner WEIGHT" on each line. */
#include "profile/formats/folded_names.h"
#include "profile/formats/text/formats.h"
#include "profile/formats/text/frames.h"
#include "profile/runtimes/names.h"

/* Where the number begins that ends at `end` and follows a blank, or NULL. */
static const char *number_before(const char *text, const char *end) {
    const char *start = end;
    int points = 0;
    while (start > text && (g_ascii_isdigit(start[-1]) || start[-1] == '.'))
        points += *--start == '.';
    bool is_number = points <= 1 && end - start > points;
    return is_number && start > text && g_ascii_isspace(start[-1]) ? start : NULL;
}

static const char *find_weight(const char *text) {
    return number_before(skip_blanks(text), text + strlen(text));
}

bool is_folded_line(const char *text) {
    return find_weight(text) != NULL;
}

/* "[unknown]", "[libc.so.6]", "[[vdso]]" or "0x7f12", but not a JVM's "[main tid=12]". */
static bool is_placeholder(const char *name) {
    if (g_str_has_prefix(name, "0x"))
        return name[2] && !name[2 + strspn(name + 2, HEX_DIGITS)];
    return *name == '[' && g_str_has_suffix(name, "]") &&
           (!strchr(name, ' ') || g_str_has_prefix(name, BCC_MISSED_STACK));
}

/* The kind that a mark such as "_[k]" gives, or else FRAME_NATIVE. */
static enum frame_kind cut_mark(struct profile *profile, char *name) {
    static const enum frame_kind marked_kinds[] = {FRAME_KERNEL, FRAME_COMPILED, FRAME_INLINED};
    if (!g_str_has_suffix(name, "]"))
        return FRAME_NATIVE;
    for (size_t i = 0; i < G_N_ELEMENTS(marked_kinds); i++) {
        const char *mark = folded_mark(marked_kinds[i]);
        if (strcmp(name, mark) != 0 && cut_suffix(name, mark)) {
            profile->info.kinds_marked = true;
            return marked_kinds[i];
        }
    }
    return FRAME_NATIVE;
}

static location_id add_frame(struct profile *profile, const struct text_frame *frame) {
    char *name = frame->symbol;
    /* An unescaped semicolon means that bcc copied the name from a perf map. */
    bool is_from_perf_map = strchr(name, ';');
    folded_name_decode(name);
    enum frame_kind kind = cut_mark(profile, name);
    if (is_from_perf_map)
        return add_published_name(profile, name);
    if (strcmp(name, INCOMPLETE_FRAME_NAME) == 0)
        kind = FRAME_INCOMPLETE;
    else if (is_placeholder(name))
        kind = FRAME_UNNAMED;
    else if (g_str_has_prefix(name, AMBIGUOUS_FRAME_PREFIX))
        kind = FRAME_AMBIGUOUS;
    else if (kind == FRAME_NATIVE)
        kind = frame_kind_of_folded(name);
    else if (kind == FRAME_COMPILED)
        kind = frame_kind_from_name(name, kind);
    return profile_add_named(profile, name, kind);
}

/* Like strsep. bcc does not escape the semicolon in a name. */
static char *next_name(char **rest) {
    char *name = *rest, *end = name ? strchr(name, ';') : NULL;
    while (end && name_includes_semicolon(name, end))
        end = strchr(end + 1, ';');
    if (end)
        *end++ = '\0';
    *rest = end;
    return name;
}

/* With -d, bcc puts "-" before the kernel's frames. Unless those are marked, it may be a name. */
static bool is_kernel_delimiter(const char *name, const char *rest) {
    return rest && strcmp(name, "-") == 0 &&
           g_strstr_len(rest, (gssize)strcspn(rest, ";"), folded_mark(FRAME_KERNEL));
}

static void add_stack(struct lines *lines, char *frames, double weight, struct profile *profile,
                      struct frame_cache *cache) {
    struct profile_sample sample = {.weight = weight, .stack = EMPTY_STACK};
    size_t depth = 0;
    for (char *name; (name = next_name(&frames)) && lines_check_depth(lines, ++depth);) {
        if (!*name || (depth > 1 && is_kernel_delimiter(name, frames)))
            continue;
        sample.is_incomplete |= depth <= 2 && strcmp(name, INCOMPLETE_FRAME_NAME) == 0;
        sample.stack = profile_push(
            profile, sample.stack,
            frame_cache_locate(cache, profile, &(struct text_frame){.symbol = name}, add_frame));
    }
    lines_add_sample(lines, profile, sample);
}

static bool begins_a_thread(const struct function *function) {
    static const char *const names[] = {"_start",
                                        "clone",
                                        "__clone",
                                        "clone3",
                                        "__clone3",
                                        "__GI___clone",
                                        "__GI___clone3",
                                        "start_thread",
                                        "thread_start",
                                        "__libc_start_call_main",
                                        INCOMPLETE_FRAME_NAME,
                                        NULL};
    return g_strv_contains(names, function->symbol);
}

static const struct function *top_function(const struct profile *profile, stack_id stack) {
    return profile_function(profile, profile_top(profile, stack)->frames->function);
}

/* Some tools begin each line with the thread, and some do not. A root that "calls" the first
 * function of a thread shows which. */
static bool roots_are_threads(const struct profile *profile) {
    bool found = false;
    for (stack_id id = 1; id < profile->stacks.stacks->len; id++) {
        stack_id caller = stack_table_at(&profile->stacks, id)->caller;
        if (caller && stack_table_at(&profile->stacks, caller)->caller)
            continue;
        if (!begins_a_thread(top_function(profile, id)))
            continue;
        if (!caller)
            return false;
        found |= top_function(profile, caller)->kind != FRAME_UNNAMED;
    }
    return found;
}

static void mark_threads(struct profile *profile) {
    for (stack_id id = 1; id < profile->stacks.stacks->len; id++) {
        struct stack *stack = &g_array_index(profile->stacks.stacks, struct stack, id);
        if (stack->caller == EMPTY_STACK)
            stack->top =
                profile_add_named(profile, top_function(profile, id)->symbol, FRAME_THREAD);
    }
}

bool read_folded(struct lines *lines, G_GNUC_UNUSED const char *event, struct profile *profile,
                 G_GNUC_UNUSED GError **error) {
    g_autoptr(FrameCache) cache = frame_cache_new();
    uint64_t stacks = 0, with_two_numbers = 0;
    for (struct line *line; (line = lines_next(lines));) {
        const char *number = line->is_damaged ? NULL : find_weight(line->text);
        if (!number || line->is_comment) {
            /* A comment that has the form of a stack may be one, of a thread called "# 1". */
            if (number ? strchr(line->text, ';') != NULL : *skip_blanks(line->text) != '#')
                lines_skip(lines, line->number);
            continue;
        }
        double weight = g_ascii_strtod(number, NULL);
        line->text[number - line->text - 1] = '\0';
        char *frames = g_strchomp(skip_blanks(line->text));
        stacks++;
        with_two_numbers += is_folded_line(frames);
        if (weight > 0)
            add_stack(lines, frames, weight, profile, cache);
    }
    profile->info.kinds_guessed = true;
    if (roots_are_threads(profile))
        mark_threads(profile);
    if (stacks > 1 && with_two_numbers == stacks)
        profile_note(profile,
                     "every line of %s ends in two numbers, and the first was read as part of a "
                     "name: to compare two profiles, give one of them to --diff",
                     lines_name(lines));
    if (profile->totals.unnamed > 0)
        profile_note(profile, "folded stacks keep no addresses to name: record again with "
                              "'stubscope record', and install debug symbols for each [FILE]");
    return true;
}
