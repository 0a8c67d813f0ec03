/* The function names of an ELF file, by linked address. Nothing of it stays open or mapped. */
#pragma once

#include <stdint.h>

/* Where separate debug files are sought: in the root and then in ours, and beside `path` there. */
struct debug_search {
    const char *path;
    int root;
};

struct elf_symbols;

/* NULL if the file is not ELF. The descriptor stays the caller's. */
struct elf_symbols *elf_symbols_read(int fd, const struct debug_search *search);
void elf_symbols_free(struct elf_symbols *symbols);

struct symbol_table *elf_symbols_table(const struct elf_symbols *symbols);

/* The name, still mangled, or NULL. */
const char *elf_symbols_find(struct elf_symbols *symbols, uint64_t address);
/* Where that symbol begins. There must be one. */
uint64_t elf_symbols_start(struct elf_symbols *symbols, uint64_t address, uint64_t *size);

/* What elf_symbols_find gave, as people read it, for g_free. */
char *elf_symbols_demangle(struct elf_symbols *symbols, const char *symbol);
