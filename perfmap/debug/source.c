#include "perfmap/debug/source.h"

#include <errno.h>
#include <stdlib.h>

#include "perfmap/base/buffer.h"

enum {
    SOURCE_MAX = 4 << 20,
    SLOTS = 128
};

/* The latest strings, to store repeats once. An older one is merely stored again. */
struct strings {
    struct buffer bytes;
    const char *given[SLOTS]; /* this and the next are by a hash of the pointer */
    uint32_t given_offsets[SLOTS];
    uint32_t offsets[SLOTS]; /* by a hash of the text; 0 is free */
    size_t count;
};

static uint32_t intern_text(struct strings *strings, const char *text) {
    if (!text[0] || strings->bytes.failed || strings->bytes.size > SOURCE_MAX)
        return 0;
    if (strings->count == SLOTS * 3 / 4) {
        memset(strings->offsets, 0, sizeof strings->offsets);
        strings->count = 0;
    }
    uint32_t hash = 0, *slot;
    for (const char *at = text; *at; at++)
        hash = hash * 33 + (uint8_t)*at;
    while (*(slot = &strings->offsets[hash++ % SLOTS]))
        if (strcmp((const char *)strings->bytes.bytes + *slot, text) == 0)
            return *slot;
    strings->count++;
    *slot = (uint32_t)strings->bytes.size;
    buffer_string(&strings->bytes, text);
    return *slot;
}

static uint32_t intern(struct strings *strings, const char *text) {
    size_t slot = ((uintptr_t)text * 0x9e3779b97f4a7c15U >> 32) % SLOTS;
    if (text && strings->given[slot] != text) {
        strings->given[slot] = text;
        strings->given_offsets[slot] = intern_text(strings, text);
    }
    return text ? strings->given_offsets[slot] : 0;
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
