/* A detail is the probe name with a NUL, empty where it equals the symbol; the adopted place; the
 * size of the stored rules, and those; the same for instructions, or for their place; then, with a
 * source record, its counts and its tables. */
#include "profile/formats/journal_detail.h"

#include <string.h>

#include "profile/formats/journal_reader.h"
#include "profile/formats/stored_rules.h"

struct detail {
    const char *probe_name;
    struct adopted_place place;
    struct cursor rules;
    struct cursor instructions;
    struct cursor source;
};

static struct cursor take_sized(struct cursor *bytes) {
    uint32_t size = cursor_u32(bytes);
    return (struct cursor){cursor_skip(bytes, size, 1), size, false};
}

static void append_sized(GByteArray *bytes, struct cursor part) {
    uint32_t size = (uint32_t)part.left;
    g_byte_array_append(bytes, (const uint8_t *)&size, sizeof size);
    g_byte_array_append(bytes, part.at, size);
}

static struct detail unpack(const struct code_symbol *symbol) {
    struct cursor bytes = {code_symbol_detail(symbol), symbol->detail_size, false};
    struct detail detail = {.probe_name = "", .rules = bytes, .source = bytes};
    if (!symbol->detail_size)
        return detail;
    detail.probe_name = cursor_string(&bytes, strlen((const char *)bytes.at) + 1);
    cursor_copy(&bytes, &detail.place, sizeof detail.place);
    detail.rules = take_sized(&bytes);
    detail.instructions = take_sized(&bytes);
    detail.source = bytes;
    return detail;
}

static void amend(struct code_table *table, const struct code_symbol *symbol, uint32_t image,
                  const struct detail *detail) {
    if (!*detail->probe_name && !detail->place.file_offset && !detail->rules.left &&
        !detail->instructions.left && !detail->source.left) {
        code_table_amend(table, symbol, image, NULL, 0);
        return;
    }
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    g_byte_array_append(bytes, (const uint8_t *)detail->probe_name,
                        (guint)strlen(detail->probe_name) + 1);
    g_byte_array_append(bytes, (const uint8_t *)&detail->place, sizeof detail->place);
    append_sized(bytes, detail->rules);
    append_sized(bytes, detail->instructions);
    g_byte_array_append(bytes, detail->source.at, (guint)detail->source.left);
    code_table_amend(table, symbol, image, bytes->data, bytes->len);
}

struct adopted_place journal_adopted_place(const struct code_symbol *symbol) {
    return unpack(symbol).place;
}

const char *journal_probe_name(const struct code_symbol *symbol) {
    const char *name = unpack(symbol).probe_name;
    return *name ? name : symbol->symbol;
}

bool journal_unwind_rules(const struct code_symbol *symbol, struct unwind_rules *rules) {
    return stored_rules_read(unpack(symbol).rules, rules);
}

void journal_set_probe(struct code_table *table, const struct code_symbol *symbol, uint32_t image,
                       const char *name, struct adopted_place place) {
    struct detail detail = unpack(symbol);
    detail.probe_name = strcmp(name, symbol->symbol) == 0 ? "" : name;
    detail.place = place;
    amend(table, symbol, image, &detail);
}

void journal_set_rules(struct code_table *table, const struct code_symbol *symbol,
                       struct cursor rules) {
    struct detail detail = unpack(symbol);
    detail.rules = rules;
    amend(table, symbol, symbol->image, &detail);
}

void journal_set_instructions(struct code_table *table, const struct code_symbol *symbol,
                              const uint8_t *bytes) {
    struct detail detail = unpack(symbol);
    detail.instructions = (struct cursor){bytes, symbol->span.size, false};
    amend(table, symbol, symbol->image, &detail);
}

size_t journal_read_instructions(const struct code_symbol *symbol, uint64_t address, uint8_t *bytes,
                                 size_t size) {
    struct cursor kept = unpack(symbol).instructions;
    if (!kept.left)
        return 0;
    cursor_skip(&kept, address - symbol->span.address, 1);
    size = MIN(size, kept.left);
    cursor_copy(&kept, bytes, size);
    return size;
}

void journal_set_code_place(struct code_table *table, const struct code_symbol *symbol,
                            struct code_place place) {
    struct detail detail = unpack(symbol);
    detail.instructions = (struct cursor){(const uint8_t *)&place, sizeof place, false};
    amend(table, symbol, symbol->image, &detail);
}

struct code_place journal_code_place(const struct code_symbol *symbol) {
    struct cursor kept = unpack(symbol).instructions;
    struct code_place place = {0};
    if (kept.left)
        cursor_copy(&kept, &place, sizeof place);
    return place;
}

void journal_set_source(struct code_table *table, const struct code_symbol *symbol,
                        struct source_counts counts, const uint8_t *tables, uint32_t size) {
    g_autoptr(GByteArray) source = g_byte_array_sized_new(sizeof counts + size);
    g_byte_array_append(source, (const uint8_t *)&counts, sizeof counts);
    g_byte_array_append(source, tables, size);
    struct detail detail = unpack(symbol);
    detail.source = (struct cursor){source->data, source->len, false};
    amend(table, symbol, symbol->image, &detail);
}

struct source_tables {
    struct source_counts counts;
    struct cursor lines, inlines, strings;
};

static struct source_tables tables_of(struct cursor source) {
    struct source_tables tables;
    cursor_copy(&source, &tables.counts, sizeof tables.counts);
    tables.lines = source;
    cursor_skip(&source, tables.counts.lines, sizeof(struct perfmap_journal_line));
    tables.inlines = source;
    cursor_skip(&source, tables.counts.inlines, sizeof(struct perfmap_journal_inline));
    tables.strings = source;
    return tables;
}

/* NULL for the empty string. */
static const char *string_at(const struct cursor *strings, uint32_t offset) {
    return offset < strings->left && strings->at[offset] ? (const char *)strings->at + offset
                                                         : NULL;
}

bool source_line_at(struct cursor source, uint64_t offset, const char **file, uint32_t *line) {
    struct source_tables tables = tables_of(source);
    struct perfmap_journal_line each, nearest = {0};
    for (uint32_t i = 0; i < tables.counts.lines; i++) {
        cursor_copy(&tables.lines, &each, sizeof each);
        if (each.offset <= offset && each.offset >= nearest.offset)
            nearest = each;
    }
    if (nearest.line) {
        *file = string_at(&tables.strings, nearest.file);
        *line = nearest.line;
    }
    return nearest.line;
}

size_t journal_frames_at(const struct code_symbol *symbol, uint64_t address,
                         struct source_frame frames[JOURNAL_FRAMES_MAX]) {
    uint64_t offset = address - symbol->span.address;
    struct cursor source = unpack(symbol).source;
    struct source_tables tables = tables_of(source);
    struct source_frame by_depth[JOURNAL_FRAMES_MAX] = {0};
    for (uint32_t i = 0; i < tables.counts.inlines; i++) {
        struct perfmap_journal_inline range;
        cursor_copy(&tables.inlines, &range, sizeof range);
        if (offset - range.offset < range.size && range.depth <= INLINE_DEPTH_MAX)
            by_depth[range.depth] =
                (struct source_frame){string_at(&tables.strings, range.name),
                                      string_at(&tables.strings, range.file), range.line};
    }
    by_depth->name = symbol->symbol;
    size_t count = 0;
    for (size_t depth = JOURNAL_FRAMES_MAX; depth-- > 0;)
        if (by_depth[depth].name)
            frames[count++] = by_depth[depth];
    /* The table of lines is that of the innermost function. One without a source, such as a JVM's
     * lambda object, has its caller's line there. */
    struct source_frame own = *frames;
    source_line_at(source, offset, &own.file, &own.line);
    size_t caller = 1;
    while (caller < count && !frames[caller].file)
        caller++;
    if (frames->file || caller == count || frames[caller].line != own.line ||
        g_strcmp0(frames[caller].file, own.file) != 0)
        *frames = own;
    return count;
}

const char *journal_inlined_name(const struct code_symbol *symbol, uint32_t index) {
    struct source_tables tables = tables_of(unpack(symbol).source);
    if (index >= tables.counts.inlines)
        return NULL;
    struct perfmap_journal_inline range;
    cursor_skip(&tables.inlines, index, sizeof range);
    cursor_copy(&tables.inlines, &range, sizeof range);
    return string_at(&tables.strings, range.name) ?: "";
}
