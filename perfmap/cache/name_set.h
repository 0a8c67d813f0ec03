/* A hash set of the names in an image's symbol table. It stores symbol indexes, not strings. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

struct name_set {
    uint32_t *entries;
    size_t capacity;
    size_t count;
};

struct symbol_tables {
    const Elf64_Sym *symbols;
    const char *strings;
};

/* Adds `name` as that of `slot`. False means that it is taken, or that memory ran out. */
bool pm_name_set_add(struct name_set *set, struct symbol_tables tables, uint32_t slot,
                     const char *name, size_t length);
/* Starts to fetch the memory that adding this name will need. */
void pm_name_set_prefetch(const struct name_set *set, const char *name, size_t length);
void pm_name_set_free(struct name_set *set);
