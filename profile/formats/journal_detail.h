/* What the table keeps of a journal's symbol beside its name. Most symbols have nothing. */
#pragma once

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

struct source_counts {
    uint32_t lines;
    uint32_t inlines;
};

/* `tables` is as in a source record: lines, inlined ranges, and strings that end in a NUL. */
void journal_set_source(struct code_table *table, const struct code_symbol *symbol,
                        struct source_counts counts, const uint8_t *tables, uint32_t size);
