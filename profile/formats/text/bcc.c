/* A stack as bcc's `profile` prints it without -f, innermost frame first:
 *
 *     [0xADDRESS] KERNEL_FUNCTION[+0x1f [MODULE]]
 *     --                                             with -d
 *     [0xADDRESS] FUNCTION[+0x1f [MODULE]]
 *     -                COMM (PID)
 *         COUNT
 */
#include "profile/formats/folded_names.h"
#include "profile/formats/text/formats.h"
#include "profile/formats/text/frames.h"

#define THREAD_PREFIX "-                "

struct reader {
    struct lines *lines;
    struct profile *profile;
    struct frame_cache *cache;
    struct text_stack *stack;
    uint64_t entry_line; /* 0 between entries */
    char *thread;        /* NULL until the frames have ended */
    pid_t pid;
    bool is_damaged;
};

bool is_bcc_line(const char *text) {
    return g_pattern_match_simple(THREAD_PREFIX "*(*)", skip_blanks(text));
}

static void split_frame(struct text_frame *frame) {
    char *text = frame->symbol;
    if (g_str_has_prefix(text, "0x")) {
        frame->address = g_ascii_strtoull(text, &text, 16);
        text = frame->symbol = skip_blanks(text);
    }
    if (cut_suffix(text, folded_mark(FRAME_KERNEL)))
        frame->origin = ORIGIN_KERNEL;
    /* A module follows only an offset or "[unknown]": a name may end in " [clone .cold]". */
    char *module = g_str_has_suffix(text, "]") ? g_strrstr(text, " [") : NULL;
    if (module && (find_offset(text, module) || g_str_has_prefix(text, UNKNOWN_FRAME_NAME))) {
        module[0] = module[strlen(module) - 1] = '\0';
        frame->module = module + strlen(" [");
        if (strcmp(frame->module, "kernel") == 0)
            frame->origin = ORIGIN_KERNEL;
    }
    if (g_str_has_prefix(text, BCC_MISSED_STACK))
        *text = '\0';
    text_frame_split(frame, false);
}

/* bcc adds the sampled address to a kernel stack that begins with it already. */
static void drop_repeated_leaf(struct text_stack *stack) {
    if (stack->frames->len < 2)
        return;
    const struct text_frame *leaf = text_stack_at(stack, 0), *caller = text_stack_at(stack, 1);
    if (caller->origin == ORIGIN_KERNEL && leaf->symbol &&
        g_strcmp0(leaf->symbol, caller->symbol) == 0)
        g_array_remove_index(stack->frames, 0);
}

static void end_entry(struct reader *reader, const char *count_text) {
    struct profile *profile = reader->profile;
    guint64 count;
    if (reader->is_damaged ||
        !g_ascii_string_to_unsigned(count_text, 10, 0, G_MAXUINT64, &count, NULL)) {
        lines_skip(reader->lines, reader->entry_line);
    } else if (count > 0) {
        text_stack_find_kernel(reader->stack);
        drop_repeated_leaf(reader->stack);
        stack_id stack = text_stack_push(reader->stack, profile, reader->cache,
                                         push_thread(profile, reader->thread));
        lines_add_sample(
            reader->lines, profile,
            (struct profile_sample){.weight = (double)count, .stack = stack, .pid = reader->pid});
    }
    text_stack_clear(reader->stack);
    g_clear_pointer(&reader->thread, g_free);
    reader->entry_line = 0;
    reader->is_damaged = false;
}

static void take_entry_line(struct reader *reader, char *text) {
    guint depth = reader->stack->frames->len;
    if (reader->thread) {
        end_entry(reader, text);
    } else if (is_bcc_line(text)) {
        char *open = strrchr(text, '(');
        reader->pid = (pid_t)g_ascii_strtoll(open + 1, NULL, 10);
        *open = '\0';
        reader->thread = g_strdup(g_strstrip(text + 1));
    } else if (strcmp(text, "--") == 0) {
        if (depth > 0)
            text_stack_at(reader->stack, depth - 1)->origin = ORIGIN_KERNEL;
    } else if (lines_check_depth(reader->lines, depth + 1)) {
        split_frame(text_stack_add(reader->stack, text));
    }
}

bool read_bcc(struct lines *lines, G_GNUC_UNUSED const char *event, struct profile *profile,
              G_GNUC_UNUSED GError **error) {
    g_autoptr(TextStack) stack = text_stack_new();
    g_autoptr(FrameCache) cache = frame_cache_new();
    struct reader reader = {.lines = lines, .profile = profile, .cache = cache, .stack = stack};
    for (const struct line *line; (line = lines_next(lines));) {
        /* What is not indented is a heading or a message, such as that stacks were lost. */
        if (g_str_has_prefix(line->text, "WARNING: "))
            profile_note(profile, "bcc warned: %s", line->text + strlen("WARNING: "));
        if (!g_ascii_isspace(*line->text) && !line->is_damaged)
            continue;
        if (!reader.entry_line)
            reader.entry_line = line->number;
        reader.is_damaged |= line->is_damaged;
        take_entry_line(&reader, skip_blanks(line->text));
    }
    if (reader.entry_line)
        end_entry(&reader, "");
    if (profile->totals.unnamed > 0)
        profile_note(profile, "bcc names frames as it prints: stop it while the process lives, and "
                              "have the runtime write a perf map");
    return true;
}
