/* Folded stacks: "outer;inner WEIGHT" on each line. */
#include <string.h>

#include "profile/error.h"
#include "profile/stacks/folded_names.h"
#include "profile/text/formats.h"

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

static frame_id intern_marked(struct profile *profile, char *name) {
    static const enum frame_kind marked_kinds[] = {FRAME_KERNEL, FRAME_COMPILED, FRAME_INLINED};
    folded_name_decode(name);
    if (!g_str_has_suffix(name, "]"))
        return intern_by_name(profile, name, FRAME_NATIVE);
    for (size_t i = 0; i < G_N_ELEMENTS(marked_kinds); i++) {
        const char *mark = folded_mark(marked_kinds[i]);
        if (g_str_has_suffix(name, mark) && strlen(name) > strlen(mark)) {
            name[strlen(name) - strlen(mark)] = '\0';
            profile_info(profile)->kinds_marked = true;
            return intern_by_name(profile, name, marked_kinds[i]);
        }
    }
    return intern_by_name(profile, name, FRAME_NATIVE);
}

static void add_stack(struct lines *lines, char *frames, double weight, struct profile *profile) {
    stack_id stack = EMPTY_STACK;
    size_t depth = 0;
    for (char *name; (name = strsep(&frames, ";")) && lines_check_depth(lines, ++depth);)
        if (*name)
            stack = profile_push(profile, stack, intern_marked(profile, name));
    profile_add_weight(profile, stack, weight, weight);
    lines_check_size(lines, profile);
}

bool read_folded(struct lines *lines, const char *event, struct profile *profile, GError **error) {
    if (event) {
        g_set_error(error, PROFILE_ERROR, PROFILE_ERROR_UNSUPPORTED,
                    "%s holds folded stacks, which name no event: leave out --event",
                    lines_name(lines));
        return false;
    }
    uint64_t stacks = 0, with_two_numbers = 0;
    for (struct line *line; (line = lines_next(lines));) {
        if (line->maybe_comment)
            continue;
        const char *number = find_weight(line->text);
        if (!number) {
            lines_skip(lines, line->number);
            continue;
        }
        double weight = g_ascii_strtod(number, NULL);
        line->text[number - line->text - 1] = '\0';
        char *frames = g_strchomp(skip_blanks(line->text));
        stacks++;
        with_two_numbers += is_folded_line(frames);
        if (weight > 0)
            add_stack(lines, frames, weight, profile);
    }
    if (stacks > 1 && with_two_numbers == stacks)
        profile_note(profile,
                     "every line of %s ends in two numbers, and the first was read as part of a "
                     "name: to compare two profiles, give one of them to --diff",
                     lines_name(lines));
    if (profile_totals(profile)->unnamed > 0)
        profile_note(profile, "folded stacks keep no addresses to name: record again with "
                              "'stubscope record', and install debug symbols for each [FILE]");
    return true;
}
