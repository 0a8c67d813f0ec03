/* What the table keeps beside the name of a symbol from a journal or from gdb's JIT list. Most
 * symbols have nothing. */
#pragma once

#include "perfmap/base/cursor.h"
#include "perfmap/debug/unwind.h"
#include "profile/model/code_table.h"

/* The name in the image's symbol table. */
const char *journal_probe_name(const struct code_symbol *symbol);

/* Where the code of an adopted page lies in its image. All zero for other code, whose address says
 * that. */
struct adopted_place {
    uint64_t image_address;
    uint64_t file_offset;
};
struct adopted_place journal_adopted_place(const struct code_symbol *symbol);

void journal_set_probe(struct code_table *table, const struct code_symbol *symbol, uint32_t image,
                       const char *name, struct adopted_place place);

/* `rules` is as stored_rules.h has them. */
void journal_set_rules(struct code_table *table, const struct code_symbol *symbol,
                       struct cursor rules);
bool journal_unwind_rules(const struct code_symbol *symbol, struct unwind_rules *rules);

/* For gdb's list: all of the symbol's bytes. */
void journal_set_instructions(struct code_table *table, const struct code_symbol *symbol,
                              const uint8_t *bytes);
/* Returns how many bytes it had at an address of the symbol. */
size_t journal_read_instructions(const struct code_symbol *symbol, uint64_t address, uint8_t *bytes,
                                 size_t size);

/* A journal's stay in the file, since they are much of it and few are ever needed. */
struct code_place {
    uint64_t file; /* the reader's count of them; 0 if there are no instructions */
    uint64_t offset;
};
void journal_set_code_place(struct code_table *table, const struct code_symbol *symbol,
                            struct code_place place);
struct code_place journal_code_place(const struct code_symbol *symbol);

struct source_counts {
    uint32_t lines;
    uint32_t inlines;
};

/* `tables` is as in a source record: lines, inlined ranges, and strings that end in a NUL. */
void journal_set_source(struct code_table *table, const struct code_symbol *symbol,
                        struct source_counts counts, const uint8_t *tables, uint32_t size);

/* `source` is those counts and then the tables. Changes nothing if the offset has no line. */
bool source_line_at(struct cursor source, uint64_t offset, const char **file, uint32_t *line);
