/* An untrusted ELF file in memory, with the address at which each of its sections was loaded. */
#pragma once

#include <elf.h>
#include <stubscope/perfmap.h>

#include "perfmap/base/cursor.h"

struct elf_section {
    Elf64_Shdr header; /* sh_addr is its address in this process; 0 if it was not loaded */
    const char *name;
    struct cursor bytes;
    uint8_t *relocated; /* what `bytes` then points to */
    bool lacks_data;    /* it points to data, or into another file, at an address that we lack */
};

struct elf_file {
    bool is_relocatable;
    uint64_t bias; /* to add to the addresses in its symbols and its DWARF */
    struct elf_section *sections;
    size_t section_count;
    const struct elf_section *symbols;
    size_t symbol_count;
};

struct elf_symbol {
    Elf64_Sym entry;
    const char *name;
    struct elf_section *section; /* NULL if it is undefined or absolute */
    uint64_t offset;             /* in that section */
};

/* Close it also after a failure. */
int pm_elf_open(struct elf_file *elf, const struct perfmap_object *object);
void pm_elf_close(struct elf_file *elf);
/* False if it is damaged. */
bool pm_elf_symbol(const struct elf_file *elf, size_t index, struct elf_symbol *out);
/* NULL if it is missing or empty. */
struct elf_section *pm_elf_section(const struct elf_file *elf, const char *name);
/* Knows only the relocations that DWARF and .eh_frame need. */
int pm_elf_relocate(const struct elf_file *elf, struct elf_section *section);

/* The bytes from `offset` on. */
static inline struct cursor cursor_from(struct cursor all, uint64_t offset) {
    cursor_skip(&all, offset, 1);
    return all;
}

/* NULL unless the table holds a string there. */
static inline const char *string_in(struct cursor table, uint64_t offset) {
    return offset < table.left && !table.at[table.left - 1] ? (const char *)table.at + offset
                                                            : NULL;
}

static inline bool is_code(const struct elf_section *section) {
    return section->header.sh_flags & SHF_ALLOC && section->header.sh_flags & SHF_EXECINSTR;
}
