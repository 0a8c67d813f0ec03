/* The functions of one ELF file or of the kernel, by address. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Of several names for one address, the first here wins. */
enum symbol_rank {
    RANK_GLOBAL,
    RANK_LOCAL,
    RANK_WEAK,
    RANK_BOUNDARY, /* no function: it only ends the label before it */
};

/* By the binding in an ELF symbol's st_info. */
enum symbol_rank symbol_rank_of(uint8_t info);

struct symbol_table;

struct symbol_table *symbol_table_new(void);
void symbol_table_free(struct symbol_table *table);

/* Copies the name. */
void symbol_table_add(struct symbol_table *table, uint64_t address, uint64_t size, const char *name,
                      enum symbol_rank rank);

/* For a symbol without a size. It ends where the next begins, and after `reach` bytes at most. */
void symbol_table_add_label(struct symbol_table *table, uint64_t address, uint64_t reach,
                            const char *name, enum symbol_rank rank);

/* Removes the symbol that was added last, if it is at the address. */
void symbol_table_remove_last(struct symbol_table *table, uint64_t address);

/* Sorts now, so that the first lookup need not. */
void symbol_table_sort(struct symbol_table *table);

/* The innermost symbol at the address, or NULL. The first call after an addition sorts. */
const char *symbol_table_find(struct symbol_table *table, uint64_t address);
/* Where that symbol begins. There must be one. */
uint64_t symbol_table_start(struct symbol_table *table, uint64_t address, uint64_t *size);

/* The symbols in the order of their addresses, without aliases. Counting sorts, as finding does. */
unsigned symbol_table_count(struct symbol_table *table);
const char *symbol_table_name(const struct symbol_table *table, unsigned index);
uint64_t symbol_table_address(const struct symbol_table *table, unsigned index, uint64_t *size);
