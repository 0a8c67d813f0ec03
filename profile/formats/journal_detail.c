/* A detail is the probe name with a NUL, empty where it equals the symbol; the adopted place;
 * then, for a symbol with a source record, its counts and its tables. */
#include "profile/formats/journal_detail.h"

#include <string.h>

#include "perfmap/base/cursor.h"
#include "profile/formats/journal_reader.h"

static const char *stored_probe_name(const struct code_symbol *symbol) {
    return symbol->detail_size ? (const char *)code_symbol_detail(symbol) : "";
}

static const uint8_t *stored_source(const struct code_symbol *symbol, uint32_t *size) {
    uint32_t skipped =
        symbol->detail_size
            ? (uint32_t)(strlen(stored_probe_name(symbol)) + 1 + sizeof(struct adopted_place))
            : 0;
    *size = symbol->detail_size - skipped;
    return code_symbol_detail(symbol) + skipped;
}

static GByteArray *begin_detail(const char *probe_name, struct adopted_place place) {
    GByteArray *detail = g_byte_array_new();
    g_byte_array_append(detail, (const uint8_t *)probe_name, (unsigned)strlen(probe_name) + 1);
    return g_byte_array_append(detail, (const uint8_t *)&place, sizeof place);
}

struct adopted_place journal_adopted_place(const struct code_symbol *symbol) {
    struct adopted_place place = {0};
    if (symbol->detail_size)
        memcpy(&place, strchr(stored_probe_name(symbol), '\0') + 1, sizeof place);
    return place;
}

const char *journal_probe_name(const struct code_symbol *symbol) {
    const char *name = stored_probe_name(symbol);
    return *name ? name : symbol->symbol;
}

void journal_set_probe(struct code_table *table, const struct code_symbol *symbol, uint32_t image,
                       const char *name, struct adopted_place place) {
    uint32_t size;
    const uint8_t *source = stored_source(symbol, &size);
    if (strcmp(name, symbol->symbol) == 0)
        name = "";
    if (!*name && !size && !place.file_offset) {
        code_table_amend(table, symbol, image, NULL, 0);
        return;
    }
    g_autoptr(GByteArray) detail = g_byte_array_append(begin_detail(name, place), source, size);
    code_table_amend(table, symbol, image, detail->data, detail->len);
}

void journal_set_source(struct code_table *table, const struct code_symbol *symbol,
                        struct source_counts counts, const uint8_t *tables, uint32_t size) {
    g_autoptr(GByteArray) detail =
        begin_detail(stored_probe_name(symbol), journal_adopted_place(symbol));
    g_byte_array_append(detail, (const uint8_t *)&counts, sizeof counts);
    g_byte_array_append(detail, tables, size);
    code_table_amend(table, symbol, symbol->image, detail->data, detail->len);
}

/* NULL for the empty string. */
static const char *string_at(const struct cursor *strings, uint32_t offset) {
    return offset < strings->left && strings->at[offset] ? (const char *)strings->at + offset
                                                         : NULL;
}

size_t journal_frames_at(const struct code_symbol *symbol, uint64_t address,
                         struct source_frame frames[JOURNAL_FRAMES_MAX]) {
    uint64_t offset = address - symbol->span.address;
    uint32_t size;
    struct cursor tables = {.at = stored_source(symbol, &size)};
    tables.left = size;
    struct source_counts counts;
    cursor_copy(&tables, &counts, sizeof counts);
    struct cursor strings = tables;
    cursor_skip(&strings, counts.lines, sizeof(struct perfmap_journal_line));
    cursor_skip(&strings, counts.inlines, sizeof(struct perfmap_journal_inline));

    struct source_frame by_depth[JOURNAL_FRAMES_MAX] = {{.name = symbol->symbol}};
    struct perfmap_journal_line line, nearest = {0};
    for (uint32_t i = 0; i < counts.lines; i++) {
        cursor_copy(&tables, &line, sizeof line);
        if (line.offset <= offset && line.offset >= nearest.offset)
            nearest = line;
    }
    for (uint32_t i = 0; i < counts.inlines; i++) {
        struct perfmap_journal_inline range;
        cursor_copy(&tables, &range, sizeof range);
        if (offset - range.offset < range.size && range.depth - 1 < INLINE_DEPTH_MAX)
            by_depth[range.depth] = (struct source_frame){
                string_at(&strings, range.name), string_at(&strings, range.file), range.line};
    }
    size_t count = 0;
    for (size_t depth = JOURNAL_FRAMES_MAX; depth-- > 0;)
        if (by_depth[depth].name)
            frames[count++] = by_depth[depth];
    /* The table of lines is that of the innermost function. */
    if (nearest.line) {
        frames->file = string_at(&strings, nearest.file);
        frames->line = nearest.line;
    }
    return count;
}
