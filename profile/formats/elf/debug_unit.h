/* What we keep of one compilation unit: its lines, and where which function was inlined. It is far
 * smaller than what libdw keeps, and outlasts libdw's session. */
#pragma once

#include <elfutils/libdw.h>

#include "profile/formats/elf/address_ranges.h"
#include "profile/formats/elf/debug_sections.h"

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

struct source_line {
    uint32_t address;
    struct source_place place;
};

struct debug_unit {
    struct scope *scopes;
    struct source_line *lines; /* by address */
    const char **files;        /* NULL for those that nothing refers to */
    uint32_t scope_count;
    uint32_t line_count;
    size_t file_count;
    struct address_ranges ranges; /* owned by scopes */
    size_t lines_in_libdw;
    void *mapping; /* of the scopes, the lines and the ranges, once they are in a file */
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

size_t debug_unit_size(const struct debug_unit *unit);
/* Moves the tables to the end of a temporary file, and maps them. They stay if that fails. */
void debug_unit_move_to_file(struct debug_unit *unit, int fd);
void debug_unit_page_out(const struct debug_unit *unit);

struct source_place debug_unit_place(const struct debug_unit *unit, uint32_t address);

/* Adds the entry's ranges, and says whether it has any. */
bool add_ranges_of_entry(GArray *ranges, uint64_t base, Dwarf_Die *entry, uint32_t owner);
