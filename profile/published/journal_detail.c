/* A detail is the probe name with a NUL, empty where it equals the symbol; the adopted place;
 * then, for a symbol with inlining, the count of ranges, the ranges and their strings. */
#include "profile/published/journal_detail.h"

#include <string.h>

#include "profile/published/journal_reader.h"

static const char *stored_probe_name(const struct code_symbol *symbol) {
    return symbol->detail_size ? (const char *)code_symbol_detail(symbol) : "";
}

static const uint8_t *stored_inlining(const struct code_symbol *symbol, uint32_t *size) {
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
    const uint8_t *inlining = stored_inlining(symbol, &size);
    if (strcmp(name, symbol->symbol) == 0)
        name = "";
    if (!*name && !size && !place.file_offset) {
        code_table_amend(table, symbol, image, NULL, 0);
        return;
    }
    g_autoptr(GByteArray) detail = g_byte_array_append(begin_detail(name, place), inlining, size);
    code_table_amend(table, symbol, image, detail->data, detail->len);
}

void journal_set_inlining(struct code_table *table, const struct code_symbol *symbol,
                          uint32_t count, const uint8_t *ranges, uint32_t size) {
    g_autoptr(GByteArray) detail =
        begin_detail(stored_probe_name(symbol), journal_adopted_place(symbol));
    g_byte_array_append(detail, (const uint8_t *)&count, sizeof count);
    g_byte_array_append(detail, ranges, size);
    code_table_amend(table, symbol, symbol->image, detail->data, detail->len);
}

size_t journal_inlined_at(const struct code_symbol *symbol, uint64_t address,
                          const char *names[INLINE_DEPTH_MAX]) {
    uint32_t size;
    uint32_t count;
    const uint8_t *stored = stored_inlining(symbol, &size);
    if (!size)
        return 0;
    memcpy(&count, stored, sizeof count);
    const uint8_t *ranges = stored + sizeof count;
    const uint8_t *strings = ranges + count * sizeof(struct perfmap_journal_inline);
    size_t strings_size = (size_t)(stored + size - strings);

    const char *by_depth[INLINE_DEPTH_MAX] = {0};
    for (uint32_t i = 0; i < count; i++) {
        struct perfmap_journal_inline range;
        memcpy(&range, ranges + i * sizeof range, sizeof range);
        if (address - symbol->span.address - range.offset < range.size &&
            range.depth - 1 < INLINE_DEPTH_MAX && range.name < strings_size)
            by_depth[range.depth - 1] = (const char *)strings + range.name;
    }
    size_t found = 0;
    for (size_t depth = 0; depth < INLINE_DEPTH_MAX; depth++)
        if (by_depth[depth] && *by_depth[depth])
            names[found++] = by_depth[depth];
    return found;
}
