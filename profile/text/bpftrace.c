/* A map as bpftrace prints it. A key is any mix of values and stacks, innermost frame first:
 *
 *     @NAME[VALUE,
 *         FRAME+OFFSET
 *     ,
 *         FRAME+OFFSET
 *     , VALUE]: COUNT
 */
#include <string.h>

#include "profile/text/event_choice.h"
#include "profile/text/formats.h"
#include "profile/text/script_line.h"

/* The key's stacks, as ranges of `frames`. */
struct key_stack {
    guint first;
    guint end;
    bool is_kernel;
};

struct stackless_entry {
    char *values;
    double count;
};

struct reader {
    struct lines *lines;
    struct profile *profile;
    struct event_choice maps;

    GString *map;
    bool map_has_stacks;
    GArray *stackless; /* entries that count only if their map turns out to hold stacks */

    uint64_t entry_line; /* 0 between entries */
    GString *values;
    GArray *frames;
    GArray *stacks;
    bool in_stack;
    GStringChunk *strings;
};

static const char *find_key(const char *text) {
    if (*text++ != '@')
        return NULL;
    while (g_ascii_isalnum(*text) || *text == '_')
        text++;
    return *text == '[' ? text : NULL;
}

/* The "]: COUNT" at the end of the line, or NULL. */
static char *find_count(const char *text) {
    char *end = strrchr(text, ']');
    if (!end || end[1] != ':')
        return NULL;
    const char *count = skip_blanks(end + 2);
    return *count && !count[strspn(count, "0123456789")] ? end : NULL;
}

bool is_bpftrace_line(const char *text) {
    text = skip_blanks(text);
    if (g_str_has_prefix(text, "Attach"))
        return g_pattern_match_simple("Attaching * probe*...", text) ||
               g_pattern_match_simple("Attached * probe*", text);
    return find_key(text) &&
           (g_str_has_suffix(text, "[") || g_str_has_suffix(text, ",") || find_count(text));
}

static struct script_frame *frame_at(const struct reader *reader, guint index) {
    return &g_array_index(reader->frames, struct script_frame, index);
}

static struct key_stack *stack_at(const struct reader *reader, guint index) {
    return &g_array_index(reader->stacks, struct key_stack, index);
}

/* bpftrace does not say which stack is the kernel's, but each begins at one of few entries. */
static bool is_kernel_frame(const struct script_frame *frame) {
    static const char *const entries[] = {
        "entry_SYS",
        "do_syscall_",
        "asm_sysvec_",
        "asm_exc_",
        "asm_common_",
        "ret_from_fork",
        "secondary_startup_",
        "common_startup_64",
        "cpu_startup_en",
        "el0t_",
        "el0_",
        "el1h_",
    };
    for (size_t i = 0; frame->symbol && i < G_N_ELEMENTS(entries); i++)
        if (g_str_has_prefix(frame->symbol, entries[i]))
            return true;
    return script_frame_origin(frame) == ORIGIN_KERNEL;
}

static const char *keep(struct reader *reader, struct span span) {
    if (span.length == 0 || span_is(span, UNKNOWN_FRAME_NAME))
        return NULL;
    return g_string_chunk_insert_len(reader->strings, span.start, (gssize)span.length);
}

static struct script_frame parse_frame(struct reader *reader, const char *text) {
    struct frame_line line;
    /* ustack(perf) and kstack(perf) have addresses; a function may be called "add", though. */
    if (!frame_line_parse(text, &line) || (line.file.length == 0 && line.address <= UINT32_MAX))
        line = (struct frame_line){.symbol = {text, strlen(text)}};
    struct script_frame frame = {
        .address = line.address,
        .symbol = keep(reader, without_offset(line.symbol, true)),
        .file = keep(reader, line.file),
    };
    guint64 address;
    if (frame.symbol && g_str_has_prefix(frame.symbol, "0x") &&
        g_ascii_string_to_unsigned(frame.symbol + 2, 16, 0, G_MAXUINT64, &address, NULL))
        frame = (struct script_frame){.address = address, .file = frame.file};
    return frame;
}

static void add_frame(struct reader *reader, const char *text) {
    if (!reader->in_stack)
        g_array_append_vals(reader->stacks, &(struct key_stack){.first = reader->frames->len}, 1);
    reader->in_stack = true;
    struct script_frame frame = parse_frame(reader, text);
    g_array_append_val(reader->frames, frame);
    struct key_stack *stack = stack_at(reader, reader->stacks->len - 1);
    stack->end = reader->frames->len;
    stack->is_kernel |= is_kernel_frame(&frame);
    lines_check_depth(reader->lines, reader->frames->len);
}

static void add_values(struct reader *reader, char *text) {
    reader->in_stack = false;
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

static stack_id push_values(struct profile *profile, const char *values) {
    if (!*values)
        return EMPTY_STACK;
    return profile_push(profile, EMPTY_STACK, profile_frame(profile, values, FRAME_THREAD));
}

static stack_id push_stacks(struct reader *reader, stack_id stack, bool kernel) {
    struct profile *profile = reader->profile;
    for (guint i = reader->stacks->len; i-- > 0;) {
        const struct key_stack *key = stack_at(reader, i);
        for (guint j = key->end; key->is_kernel == kernel && j-- > key->first;) {
            const struct script_frame *frame = frame_at(reader, j);
            stack = profile_push(profile, stack,
                                 kernel && frame->symbol
                                     ? profile_frame(profile, frame->symbol, FRAME_KERNEL)
                                     : script_frame_intern(profile, frame));
        }
    }
    return stack;
}

static void add_entry(struct reader *reader, const char *values, double count, bool with_stacks) {
    struct profile *profile = reader->profile;
    if (count == 0)
        return;
    stack_id stack = push_values(profile, values);
    if (with_stacks)
        stack = push_stacks(reader, push_stacks(reader, stack, false), true);
    profile_add_weight(profile, stack, count, count);
    lines_check_size(reader->lines, profile);
}

static void end_entry(struct reader *reader, double count) {
    reader->entry_line = 0;
    reader->map_has_stacks |= reader->frames->len > 0;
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
    /* Where no frame tells, the usual order does: kstack, then ustack. */
    if (reader->stacks->len == 2 && !stack_at(reader, 1)->is_kernel)
        stack_at(reader, 0)->is_kernel = true;
    add_entry(reader, reader->values->str, count, true);
}

static void abandon_entry(struct reader *reader) {
    if (reader->entry_line)
        lines_skip(reader->lines, reader->entry_line);
    reader->entry_line = 0;
}

static void begin_entry(struct reader *reader, struct span map, uint64_t number) {
    abandon_entry(reader);
    if (!span_is(map, reader->map->str)) {
        g_string_append_len(g_string_truncate(reader->map, 0), map.start, (gssize)map.length);
        reader->map_has_stacks = g_strcmp0(reader->map->str, reader->maps.chosen) == 0;
        g_array_set_size(reader->stackless, 0);
    }
    reader->entry_line = number;
    g_string_truncate(reader->values, 0);
    g_array_set_size(reader->frames, 0);
    g_array_set_size(reader->stacks, 0);
    g_string_chunk_clear(reader->strings);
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
    const char *key = find_key(text);
    if (key) {
        begin_entry(reader, (struct span){text, (size_t)(key - text)}, line->number);
        take_key_part(reader, text + (key - text) + 1);
    } else if (reader->entry_line == 0) {
        /* Between entries stands whatever else the program printed. */
        if (*text == ']')
            lines_skip(reader->lines, line->number);
    } else if (strcmp(line->text, DAMAGED_LINE) == 0) {
        abandon_entry(reader);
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
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct script_frame));
    g_autoptr(GArray) stacks = g_array_new(FALSE, FALSE, sizeof(struct key_stack));
    g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 14);
    struct reader reader = {.lines = lines,
                            .profile = profile,
                            .maps.wanted = event,
                            .map = map,
                            .stackless = stackless,
                            .values = values,
                            .frames = frames,
                            .stacks = stacks,
                            .strings = strings};
    for (const struct line *line; (line = lines_next(lines));)
        take_line(&reader, line);
    abandon_entry(&reader);

    bool found = event_choice_finish(&reader.maps, lines_name(lines), profile, error);
    event_choice_clear(&reader.maps);
    if (profile_totals(profile)->unnamed > 0)
        profile_note(profile, "bpftrace names frames as it prints: stop it while the process "
                              "lives, and have the runtime write a perf map");
    return found;
}
