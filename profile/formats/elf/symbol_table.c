#include "profile/formats/elf/symbol_table.h"

#include <elf.h>
#include <stdbool.h>
#include <string.h>

#include "profile/formats/elf/address_sort.h"

/* There may be 100,000 tables of one symbol, or one of 100,000. */
#define FIRST_CHUNK_SIZE 1024
#define FIRST_NAMES 256
#define LATER_CHUNK_SIZE (64 << 10)
/* How many symbols may begin inside another before that one is missed. */
#define NESTED_MAX 32

struct entry {
    uint64_t address;
    const char *name;
    uint32_t size;
    enum symbol_rank rank : 8;
    bool is_label;
};

struct symbol_table {
    GArray *entries;
    GStringChunk *first_names;
    GStringChunk *later_names;
    bool sorted;
};

enum symbol_rank symbol_rank_of(uint8_t info) {
    if (ELF64_ST_BIND(info) == STB_WEAK)
        return RANK_WEAK;
    return ELF64_ST_BIND(info) == STB_GLOBAL ? RANK_GLOBAL : RANK_LOCAL;
}

struct symbol_table *symbol_table_new(void) {
    struct symbol_table *table = g_new0(struct symbol_table, 1);
    table->entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    table->first_names = g_string_chunk_new(FIRST_CHUNK_SIZE);
    table->later_names = g_string_chunk_new(LATER_CHUNK_SIZE);
    return table;
}

void symbol_table_free(struct symbol_table *table) {
    if (!table)
        return;
    g_array_unref(table->entries);
    g_string_chunk_free(table->first_names);
    g_string_chunk_free(table->later_names);
    g_free(table);
}

void symbol_table_add(struct symbol_table *table, uint64_t address, uint64_t size, const char *name,
                      enum symbol_rank rank) {
    GStringChunk *names =
        table->entries->len < FIRST_NAMES ? table->first_names : table->later_names;
    struct entry entry = {address, g_string_chunk_insert(names, name),
                          (uint32_t)MIN(size, UINT32_MAX), rank & 0xff, false};
    g_array_append_val(table->entries, entry);
    table->sorted = false;
}

void symbol_table_add_label(struct symbol_table *table, uint64_t address, uint64_t reach,
                            const char *name, enum symbol_rank rank) {
    symbol_table_add(table, address, reach, name, rank);
    g_array_index(table->entries, struct entry, table->entries->len - 1).is_label = true;
}

void symbol_table_remove_last(struct symbol_table *table, uint64_t address) {
    unsigned count = table->entries->len;
    if (count && g_array_index(table->entries, struct entry, count - 1).address == address)
        g_array_set_size(table->entries, count - 1);
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Aliases are ranked as perf ranks them, so that both call a function the same. */
static int compare_aliases(const struct entry *a, const struct entry *b) {
    int order = COMPARE(a->is_label, b->is_label);
    if (!order)
        order = COMPARE(a->rank, b->rank);
    if (!order)
        order = COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
    if (!order)
        order = COMPARE(strlen(b->name), strlen(a->name));
    return order;
}

void symbol_table_sort(struct symbol_table *table) {
    if (table->sorted)
        return;
    sort_by_address(table->entries);
    struct entry *entries = (struct entry *)table->entries->data;
    unsigned kept = 0;
    for (unsigned i = 0; i < table->entries->len; i++) {
        for (; i + 1 < table->entries->len && entries[i + 1].address == entries[i].address; i++)
            if (compare_aliases(&entries[i], &entries[i + 1]) <= 0)
                entries[i + 1] = entries[i];
        struct entry *last = kept ? &entries[kept - 1] : NULL;
        uint64_t gap = last ? entries[i].address - last->address : UINT64_MAX;
        if (last && last->is_label)
            last->size = (uint32_t)MIN(last->size, gap);
        bool label_in_function = last && entries[i].is_label && gap < last->size;
        if (!label_in_function)
            entries[kept++] = entries[i];
    }
    g_array_set_size(table->entries, kept);
    table->sorted = true;
}

static const struct entry *entry_at(struct symbol_table *table, uint64_t address) {
    symbol_table_sort(table);
    const struct entry *entries = (const struct entry *)table->entries->data;
    unsigned behind = 0;
    for (unsigned end = table->entries->len; behind < end;) {
        unsigned middle = behind + (end - behind) / 2;
        if (entries[middle].address <= address)
            behind = middle + 1;
        else
            end = middle;
    }
    for (unsigned back = 1; back <= MIN(behind, NESTED_MAX); back++)
        if (address - entries[behind - back].address < entries[behind - back].size)
            return &entries[behind - back];
    return NULL;
}

const char *symbol_table_find(struct symbol_table *table, uint64_t address) {
    const struct entry *entry = entry_at(table, address);
    return entry ? entry->name : NULL;
}

uint64_t symbol_table_start(struct symbol_table *table, uint64_t address, uint64_t *size) {
    const struct entry *entry = entry_at(table, address);
    *size = entry->size;
    return entry->address;
}

unsigned symbol_table_count(struct symbol_table *table) {
    symbol_table_sort(table);
    return table->entries->len;
}

const char *symbol_table_name(const struct symbol_table *table, unsigned index) {
    return g_array_index(table->entries, struct entry, index).name;
}

uint64_t symbol_table_address(const struct symbol_table *table, unsigned index, uint64_t *size) {
    const struct entry *entry = &g_array_index(table->entries, struct entry, index);
    *size = entry->size;
    return entry->address;
}
