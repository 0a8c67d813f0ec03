/* The objects that `list`, `resolve` and `probe` give, from the daemon or from the files. */
#pragma once

#include <jansson.h>

#include "profile/model/code_table.h"

/* Any bytes as a JSON string, spelled as by `printable`. */
json_t *json_text(const char *bytes);
json_t *json_hex(uint64_t address);

struct symbol_facts {
    const char *symbol;
    const char *name;    /* without its group */
    size_t group_length; /* 0 without a group */
    uint64_t index;
    uint64_t address;
    uint64_t size;
};

struct symbol_facts facts_of_symbol(const struct code_symbol *symbol);

json_t *symbol_item(struct symbol_facts facts);
json_t *resolved_item(uint64_t address, struct symbol_facts facts);
json_t *unresolved_item(uint64_t address);

/* Fails for a path or a name that bpftrace's language cannot spell. */
json_t *probe_item(const char *symbol, const char *image, const char *image_symbol, uint64_t offset,
                   GError **error);
