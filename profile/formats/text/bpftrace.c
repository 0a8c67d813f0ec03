/* A map as bpftrace prints it. A key is any mix of values and stacks, innermost frame first:
 *
 *     @NAME[VALUE,
 *         FRAME+OFFSET
 *     ,
 *         FRAME+OFFSET
 *     , VALUE]: COUNT
 */
#include "profile/formats/text/event_choice.h"
#include "profile/formats/text/formats.h"
#include "profile/formats/text/frames.h"

#define INLINED_PREFIX "[inlined] "
#define BUILD_ID_DIGITS 40

struct stackless_entry {
    char *values;
    double count;
};

struct reader {
    struct lines *lines;
    struct profile *profile;
    struct frame_cache *cache;
    struct event_choice maps;

    GString *map;
    bool map_has_stacks;
    GArray *stackless; /* entries that count only if their map turns out to hold stacks */

    uint64_t entry_line; /* 0 between entries */
    GString *values;
    GPtrArray *stacks;
    struct text_stack *open_stack; /* NULL after a value */
    size_t depth;
};

/* The "[" of "@NAME[", or NULL. */
static char *find_key(const char *text) {
    if (*text++ != '@')
        return NULL;
    while (g_ascii_isalnum(*text) || *text == '_')
        text++;
    return *text == '[' ? (char *)text : NULL;
}

/* The "]: COUNT" at the end of the line, or NULL. */
static char *find_count(const char *text) {
    char *end = strrchr(text, ']');
    if (!end || end[1] != ':')
        return NULL;
    const char *count = skip_blanks(end + 2);
    return *count && !count[strspn(count, DIGITS)] ? end : NULL;
}

bool is_bpftrace_line(const char *text) {
    text = skip_blanks(text);
    if (g_str_has_prefix(text, "Attach"))
        return g_pattern_match_simple("Attaching * probe*...", text) ||
               g_pattern_match_simple("Attached * probe*", text);
    return find_key(text) &&
           (g_str_has_suffix(text, "[") || g_str_has_suffix(text, ",") || find_count(text));
}

/* Cuts "+31", and the "@FILE:LINE" that follows it, or an inlined function's name. */
static void cut_offset_and_source(char *text, bool inlined) {
    char *colon = strrchr(text, ':');
    bool has_line = colon && colon[1] && !colon[1 + strspn(colon + 1, DIGITS)];
    for (char *plus = text; *plus && (plus = strchr(plus + 1, '+'));) {
        const char *end = plus + 1 + strspn(plus + 1, DIGITS);
        if (end > plus + 1 && (!*end || (*end == '@' && has_line))) {
            *plus = '\0';
            return;
        }
    }
    if (inlined && has_line)
        *strchrnul(text, '@') = '\0';
}

/* A stack's mode gives each frame one of these forms:
 *
 *     bpftrace   NAME+31@FILE:LINE, [inlined] NAME@FILE:LINE, or 0xADDRESS
 *     perf       ADDRESS NAME+31 (MODULE), in the kernel without a module
 *     raw        ADDRESS
 *     build_id   BUILD_ID 0xOFFSET
 */
static void split_frame(struct text_frame *frame) {
    char *text = frame->symbol;
    size_t digits = strspn(text, HEX_DIGITS);
    if (digits == BUILD_ID_DIGITS || strcmp(text, "<unwind failure>") == 0) {
        *text = '\0';
    } else if (g_str_has_prefix(text, INLINED_PREFIX)) {
        frame->symbol += strlen(INLINED_PREFIX);
        frame->inlined = true;
    } else if (!text[digits] || (text[digits] == ' ' && (digits > 8 || find_module(text)))) {
        frame->address = g_ascii_strtoull(text, NULL, 16);
        frame->symbol = skip_blanks(text + digits);
    }
    text_frame_split(frame, frame->address != 0);
    if (!frame->symbol)
        return;
    char *name = frame->symbol;
    if (g_str_has_prefix(name, "0x") && !name[2 + strspn(name + 2, HEX_DIGITS)]) {
        frame->address = g_ascii_strtoull(name, &frame->symbol, 16);
        text_frame_split(frame, false);
    } else {
        cut_offset_and_source(name, frame->inlined);
    }
}

static void add_frame(struct reader *reader, const char *text) {
    if (!reader->open_stack) {
        reader->open_stack = text_stack_new();
        g_ptr_array_add(reader->stacks, reader->open_stack);
    }
    split_frame(text_stack_add(reader->open_stack, text));
    lines_check_depth(reader->lines, ++reader->depth);
}

static void add_values(struct reader *reader, char *text) {
    reader->open_stack = NULL;
    text += strspn(text, ", ");
    size_t length = strlen(text);
    while (length > 0 && strchr(", ", text[length - 1]))
        length--;
    if (length > 0 && reader->values->len > 0)
        g_string_append(reader->values, ", ");
    g_string_append_len(reader->values, text, (gssize)length);
    if (reader->values->len > MAX_LINE_BYTES)
        lines_refuse(reader->lines, "a key is past the limit of %d MiB", MAX_LINE_BYTES >> 20);
}

/* The kernel's stack goes on top, whatever the key's order. */
static stack_id push_stacks(struct reader *reader, stack_id stack) {
    const GPtrArray *stacks = reader->stacks;
    /* Where no frame tells, the usual order does: kstack, then ustack. */
    if (stacks->len == 2 && !text_stack_find_kernel(stacks->pdata[1])) {
        struct text_stack *first = stacks->pdata[0];
        text_stack_at(first, first->frames->len - 1)->origin = ORIGIN_KERNEL;
    }
    for (int kernel = false; kernel <= true; kernel++)
        for (guint i = stacks->len; i-- > 0;)
            if (text_stack_find_kernel(stacks->pdata[i]) == kernel)
                stack = text_stack_push(stacks->pdata[i], reader->profile, reader->cache, stack);
    return stack;
}

static void add_entry(struct reader *reader, const char *values, double count, bool with_stacks) {
    if (count == 0)
        return;
    stack_id stack = push_thread(reader->profile, values);
    if (with_stacks)
        stack = push_stacks(reader, stack);
    lines_add_sample(reader->lines, reader->profile,
                     (struct profile_sample){.weight = count, .stack = stack});
}

static void end_entry(struct reader *reader, double count) {
    reader->entry_line = 0;
    reader->map_has_stacks |= reader->depth > 0;
    if (!reader->map_has_stacks) {
        struct stackless_entry entry = {g_strdup(reader->values->str), count};
        g_array_append_val(reader->stackless, entry);
        return;
    }
    if (!event_choice_accepts(&reader->maps, reader->map->str))
        return;
    for (guint i = 0; i < reader->stackless->len; i++) {
        const struct stackless_entry *entry =
            &g_array_index(reader->stackless, struct stackless_entry, i);
        add_entry(reader, entry->values, entry->count, false);
    }
    g_array_set_size(reader->stackless, 0);
    add_entry(reader, reader->values->str, count, true);
}

static void abandon_entry(struct reader *reader) {
    if (reader->entry_line)
        lines_skip(reader->lines, reader->entry_line);
    reader->entry_line = 0;
}

static void begin_entry(struct reader *reader, const char *map, uint64_t number) {
    abandon_entry(reader);
    if (strcmp(map, reader->map->str) != 0) {
        g_string_assign(reader->map, map);
        reader->map_has_stacks = g_strcmp0(map, reader->maps.chosen) == 0;
        g_array_set_size(reader->stackless, 0);
    }
    reader->entry_line = number;
    reader->depth = 0;
    g_string_truncate(reader->values, 0);
    g_ptr_array_set_size(reader->stacks, 0);
}

static void take_key_part(struct reader *reader, char *text) {
    char *end = find_count(text);
    if (end)
        *end = '\0';
    else if (strstr(text, "]:")) /* a histogram or statistics */
        abandon_entry(reader);
    add_values(reader, text);
    if (end)
        end_entry(reader, g_ascii_strtod(end + 2, NULL));
}

static void take_line(struct reader *reader, const struct line *line) {
    char *text = skip_blanks(line->text);
    char *key = find_key(text);
    if (line->is_damaged) {
        lines_skip(reader->lines, line->number);
        reader->entry_line = 0;
    } else if (key) {
        *key = '\0';
        begin_entry(reader, text, line->number);
        take_key_part(reader, key + 1);
    } else if (reader->entry_line == 0) {
        /* Between entries stands whatever else the program printed. */
        if ((*text == ']' || *text == ',') && find_count(text))
            lines_skip(reader->lines, line->number);
    } else if (*text == ',' || *text == ']') {
        take_key_part(reader, text);
    } else if (*line->text != '#') {
        add_frame(reader, text);
    }
}

static void clear_stackless_entry(gpointer entry) {
    g_free(((struct stackless_entry *)entry)->values);
}

bool read_bpftrace(struct lines *lines, const char *event, struct profile *profile,
                   GError **error) {
    g_autoptr(GString) map = g_string_new(NULL);
    g_autoptr(GString) values = g_string_new(NULL);
    g_autoptr(GArray) stackless = g_array_new(FALSE, FALSE, sizeof(struct stackless_entry));
    g_array_set_clear_func(stackless, clear_stackless_entry);
    g_autoptr(GPtrArray) stacks = g_ptr_array_new_with_free_func((GDestroyNotify)text_stack_free);
    g_autoptr(FrameCache) cache = frame_cache_new();
    struct reader reader = {.lines = lines,
                            .profile = profile,
                            .cache = cache,
                            .maps.wanted = event,
                            .map = map,
                            .stackless = stackless,
                            .values = values,
                            .stacks = stacks};
    for (const struct line *line; (line = lines_next(lines));)
        take_line(&reader, line);
    abandon_entry(&reader);

    bool found = event_choice_finish(&reader.maps, lines_name(lines), profile, error);
    event_choice_clear(&reader.maps);
    if (profile->totals.unnamed > 0)
        profile_note(profile, "bpftrace names frames as it prints: stop it while the process "
                              "lives, and have the runtime write a perf map");
    return found;
}
