/* What we keep of one compilation unit: its lines, and where which function was inlined. It takes
 * a tenth of libdw's memory for the same, and outlasts libdw's session. */
#pragma once

#include <elfutils/libdw.h>

#include "profile/formats/elf/address_ranges.h"
#include "profile/formats/elf/debug_sections.h"

/* A walk through the sections pages them out whenever it has come this far. */
#define PAGE_OUT_STRIDE ((uint64_t)4 << 20)

struct source_place {
    uint32_t file; /* an index of the unit's */
    uint32_t line; /* 0 if unknown */
};

/* A function's code, or one inlined copy of it. */
struct scope {
    uint32_t entry;  /* its offset from the unit's root entry */
    uint32_t caller; /* the scope that it is inlined into, or NO_RANGE */
    struct source_place call;
};

struct debug_unit {
    GArray *scopes;
    GArray *ranges;   /* owned by scopes */
    GArray *lines;    /* by address */
    GPtrArray *files; /* NULL for those that nothing refers to */
    size_t lines_in_libdw;
};

/* What all units of a file share. */
struct debug_unit_context {
    uint64_t base; /* from which addresses count */
    struct debug_sections *sections;
    GStringChunk *strings;
};

/* `root` has the functions. It differs from `skeleton`, which has the lines, in split DWARF. */
struct debug_unit *debug_unit_read(Dwarf_Die *skeleton, Dwarf_Die *root,
                                   const struct debug_unit_context *context);
void debug_unit_free(struct debug_unit *unit);

struct source_place debug_unit_place(const struct debug_unit *unit, uint32_t address);

/* Adds the entry's ranges, and says whether it has any. */
bool add_ranges_of_entry(GArray *ranges, uint64_t base, Dwarf_Die *entry, uint32_t owner);
