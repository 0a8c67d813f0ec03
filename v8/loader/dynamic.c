#include "v8/loader/dynamic.h"

struct gnu_hash {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    uintptr_t filter[];
};

const char *behind_prefix(const char *text, const char *prefix) {
    while (*prefix)
        if (*text++ != *prefix++)
            return NULL;
    return text;
}

uintptr_t dynamic_value(struct loaded_object object, ElfW(Sxword) tag) {
    for (const ElfW(Dyn) *entry = object.dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* glibc adds the base itself, where the section is writable. */
const void *dynamic_table(struct loaded_object object, ElfW(Sxword) tag) {
    uintptr_t address = dynamic_value(object, tag);
    return (const void *)(address && address < object.base ? object.base + address : address);
}

void *dynamic_symbol(struct loaded_object object, const char *name) {
    const struct gnu_hash *table = dynamic_table(object, DT_GNU_HASH);
    if (!table || !table->bucket_count)
        return NULL;
    const ElfW(Sym) *symbols = dynamic_table(object, DT_SYMTAB);
    const char *strings = dynamic_table(object, DT_STRTAB);
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    const uint32_t *hashes = buckets + table->bucket_count;
    uint32_t hash = 5381;
    for (const char *next = name; *next; next++)
        hash = hash * 33 + (uint8_t)*next;
    for (uint32_t i = buckets[hash % table->bucket_count]; i; i++) {
        const char *rest = behind_prefix(strings + symbols[i].st_name, name);
        if (rest && !*rest && symbols[i].st_shndx != SHN_UNDEF)
            return (void *)(object.base + symbols[i].st_value);
        if (hashes[i - table->first_symbol] & 1) /* the chain's last */
            break;
    }
    return NULL;
}
