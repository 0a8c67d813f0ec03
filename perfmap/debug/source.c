#include "perfmap/debug/source.h"

#include <errno.h>
#include <stdlib.h>

#include "perfmap/base/buffer.h"

enum {
    SOURCE_MAX = 4 << 20,
    REMEMBERED = 64
};

/* The latest strings, to store repeats once. An older one is merely stored again. */
struct strings {
    struct buffer bytes;
    const char *given[REMEMBERED];
    uint32_t remembered[REMEMBERED];
    size_t count;
};

static uint32_t intern(struct strings *strings, const char *text) {
    if (!text || !text[0] || strings->bytes.failed || strings->bytes.size > SOURCE_MAX)
        return 0;
    for (size_t i = 0; i < smaller(strings->count, REMEMBERED); i++)
        if (strings->given[i] == text)
            return strings->remembered[i];
    for (size_t age = 1; age <= smaller(strings->count, REMEMBERED); age++) {
        uint32_t offset = strings->remembered[(strings->count - age) % REMEMBERED];
        if (strcmp((const char *)strings->bytes.bytes + offset, text) == 0)
            return offset;
    }
    uint32_t offset = (uint32_t)strings->bytes.size;
    buffer_string(&strings->bytes, text);
    strings->given[strings->count % REMEMBERED] = text;
    strings->remembered[strings->count++ % REMEMBERED] = offset;
    return offset;
}

static int check(const struct perfmap_details *details, size_t code_size) {
    if ((details->line_count && !details->lines) || (details->inline_count && !details->inlines))
        return -EINVAL;
    if (details->line_count > SOURCE_MAX / sizeof(struct perfmap_journal_line) ||
        details->inline_count > SOURCE_MAX / sizeof(struct perfmap_journal_inline))
        return -E2BIG;
    for (size_t i = 0; i < details->line_count; i++) {
        const struct perfmap_line *line = &details->lines[i];
        if (!line->file || !line->file[0] || line->offset > code_size ||
            (i && line->offset < line[-1].offset))
            return -EINVAL;
    }
    for (size_t i = 0; i < details->inline_count; i++) {
        const struct perfmap_inline *range = &details->inlines[i];
        if (!range->name || (size_t)range->offset + range->size > code_size)
            return -EINVAL;
    }
    return 0;
}

int pm_source_new(const struct perfmap_details *details, size_t code_size, struct source **out) {
    int error = check(details, code_size);
    if (error || (!details->line_count && !details->inline_count))
        return error;

    SCOPED_BUFFER all = {0};
    struct strings strings = {0};
    struct source head = {(uint32_t)details->line_count, (uint32_t)details->inline_count, 0};
    buffer_u8(&strings.bytes, 0);
    buffer_add(&all, &head, sizeof head);
    for (size_t i = 0; i < details->line_count; i++) {
        const struct perfmap_line *given = &details->lines[i];
        struct perfmap_journal_line line = {given->offset, given->line,
                                            intern(&strings, given->file)};
        buffer_add(&all, &line, sizeof line);
    }
    for (size_t i = 0; i < details->inline_count; i++) {
        const struct perfmap_inline *given = &details->inlines[i];
        struct perfmap_journal_inline range = {given->offset, given->size, given->depth,
                                               given->line,   0,           0};
        range.name = intern(&strings, given->name);
        range.file = intern(&strings, given->file);
        buffer_add(&all, &range, sizeof range);
    }
    buffer_patch_u32(&all, offsetof(struct source, strings_size), strings.bytes.size);
    buffer_add(&all, strings.bytes.bytes, strings.bytes.size);
    bool failed = all.failed || strings.bytes.failed || !all.bytes;
    pm_buffer_free(&strings.bytes);
    if (all.size > SOURCE_MAX)
        return -E2BIG;
    *out = failed ? NULL : malloc(all.size);
    if (!*out)
        return -ENOMEM;
    memcpy(*out, all.bytes, all.size);
    return 0;
}
