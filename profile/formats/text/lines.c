#include "profile/formats/text/lines.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/text.h"

#define BLOCK_SIZE (1 << 16)
#define MAX_TOTAL_WEIGHT 0x1p53

struct lines {
    FILE *stream;
    const char *name;
    char block[BLOCK_SIZE + 1]; /* with a zero behind its bytes */
    const char *next;
    const char *end;
    GString *buffer;
    uint64_t read_count;
    bool has_text;
    bool after_carriage_return;
    struct line current;
    GQueue ahead;
    GError *failure;
    uint64_t skipped;
    uint64_t first_skipped;
};

struct lines *lines_new(FILE *stream, const char *name) {
    struct lines *lines = g_new(struct lines, 1);
    *lines = (struct lines){.stream = stream, .name = name, .buffer = g_string_new(NULL)};
    return lines;
}

static void line_free(gpointer line) {
    g_free(((struct line *)line)->text);
    g_free(line);
}

void lines_free(struct lines *lines) {
    g_queue_clear_full(&lines->ahead, line_free);
    g_string_free(lines->buffer, TRUE);
    g_clear_error(&lines->failure);
    g_free(lines);
}

const char *lines_name(const struct lines *lines) {
    return lines->name;
}

char *skip_blanks(const char *text) {
    while (*text == ' ' || *text == '\t')
        text++;
    return (char *)text;
}

static bool has_more(struct lines *lines) {
    if (lines->next == lines->end) {
        size_t size = fread(lines->block, 1, BLOCK_SIZE, lines->stream);
        lines->block[size] = '\0';
        lines->next = lines->block;
        lines->end = lines->block + size;
    }
    return lines->next < lines->end;
}

/* Not getline, which would fill the memory with an endless line. */
static bool fill_buffer(struct lines *lines) {
    GString *buffer = g_string_truncate(lines->buffer, 0);
    lines->current.number = ++lines->read_count;
    if (lines->after_carriage_return && has_more(lines) && *lines->next == '\n')
        lines->next++;
    while (has_more(lines)) {
        if (*lines->next == '\n' || *lines->next == '\r') {
            lines->after_carriage_return = *lines->next++ == '\r';
            return true;
        }
        size_t size = strcspn(lines->next, "\r\n") ?: 1; /* a zero byte is kept */
        if (buffer->len + size > MAX_LINE_BYTES) {
            lines_refuse(lines, "longer than the limit of %d MiB", MAX_LINE_BYTES >> 20);
            return false;
        }
        g_string_append_len(buffer, lines->next, (gssize)size);
        lines->next += size;
    }
    return buffer->len > 0;
}

static bool is_binary(const GString *line) {
    for (size_t i = 0; i < line->len; i++)
        if ((unsigned char)line->str[i] < '\t')
            return true;
    return false;
}

static void refuse_binary(struct lines *lines) {
    const char *start = lines->buffer->str;
    const char *what = "is not text, perf.data or pprof; of compressed files, only gzip's are read";
    if (is_utf16(start))
        what = "is UTF-16 text: convert it with 'iconv -f utf-16 -t utf-8'";
    fail_with(&lines->failure, ERROR_UNSUPPORTED, "%s %s", lines->name, what);
}

static struct line *read_line(struct lines *lines) {
    struct line *line = &lines->current;
    line->after_blank = false;
    while (!lines->failure && fill_buffer(lines)) {
        if (!lines->has_text && is_binary(lines->buffer)) {
            refuse_binary(lines);
            break;
        }
        line->is_damaged = strlen(lines->buffer->str) != lines->buffer->len;
        line->text = g_strchomp(lines->buffer->str);
        /* On any line, since people join files. */
        if (g_str_has_prefix(line->text, BYTE_ORDER_MARK))
            line->text += strlen(BYTE_ORDER_MARK);
        const char *first = skip_blanks(line->text);
        line->is_comment = *first == '#' && (!first[1] || g_ascii_isspace(first[1]));
        if (*first || line->is_damaged) {
            lines->has_text = true;
            return line;
        }
        line->after_blank = true;
    }
    return NULL;
}

const struct line *lines_look_ahead(struct lines *lines) {
    const struct line *line = read_line(lines);
    if (line) {
        struct line *copy = g_memdup2(line, sizeof *line);
        copy->text = g_strdup(line->text);
        g_queue_push_tail(&lines->ahead, copy);
    }
    return line;
}

struct line *lines_next(struct lines *lines) {
    if (lines->failure || g_queue_is_empty(&lines->ahead))
        return read_line(lines);
    struct line *kept = g_queue_pop_head(&lines->ahead);
    lines->current = *kept;
    lines->current.text = g_string_assign(lines->buffer, kept->text)->str;
    line_free(kept);
    return &lines->current;
}

void lines_skip(struct lines *lines, uint64_t number) {
    if (lines->skipped++ == 0 || number < lines->first_skipped)
        lines->first_skipped = number;
}

void lines_refuse(struct lines *lines, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!lines->failure)
        fail_with(&lines->failure, ERROR_LIMIT, "%s, line %" PRIu64 ": %s", lines->name,
                  lines->current.number, reason);
}

bool lines_check_depth(struct lines *lines, size_t depth) {
    if (depth > MAX_STACK_DEPTH)
        lines_refuse(lines, "a stack is past the limit of %d frames", MAX_STACK_DEPTH);
    return !lines->failure;
}

void lines_add_sample(struct lines *lines, struct profile *profile, struct profile_sample sample) {
    profile_add_sample(profile, sample);
    if (profile->stacks.stacks->len > MAX_CALL_PATHS)
        lines_refuse(lines, "past the limit of %d different call paths", MAX_CALL_PATHS);
    if (profile->totals.weight >= MAX_TOTAL_WEIGHT)
        lines_refuse(lines, "the weights add up to the limit of 2^53");
}

bool lines_finish(struct lines *lines, struct profile *profile, GError **error) {
    if (lines->failure) {
        g_propagate_error(error, g_error_copy(lines->failure));
        return false;
    }
    if (lines->skipped == 1)
        profile_note(profile, "%s, line %" PRIu64 ": cut short or not understood, and left out",
                     lines->name, lines->first_skipped);
    else if (lines->skipped > 1)
        profile_note(profile,
                     "%s, line %" PRIu64 " and %" PRIu64
                     " more: cut short or not understood, and left out",
                     lines->name, lines->first_skipped, lines->skipped - 1);
    return true;
}
