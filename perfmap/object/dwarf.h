/* Reads an object's lines and inlined calls from DWARF 2 to 5. */
#pragma once

#include <errno.h>

#include "perfmap/base/vector.h"
#include "perfmap/debug/dwarf_cursor.h"
#include "perfmap/object/elf_file.h"

/* Code from one line; or code of an inlined function, and the line of its call. */
struct source_range {
    uint64_t start, end; /* in this process */
    const char *file;    /* may be NULL */
    uint32_t line;
    uint32_t depth; /* of a call, from 1 */
    const char *callee;
};
typedef VECTOR(struct source_range) source_ranges;

struct dwarf {
    struct cursor info, abbrev, line, str, line_str, str_offsets, addr, ranges, rnglists;
    uint64_t bias;
    uint64_t steps_left;
    int error; /* the first one sticks */
    VECTOR(char *) paths;
    source_ranges lines, calls; /* by address, and then by depth */
};

/* Free it also after a failure. */
int pm_dwarf_read(struct dwarf *dwarf, const struct elf_file *elf);
void pm_dwarf_free(struct dwarf *dwarf);

/* ---- For the readers of its parts ---- */

struct dwarf_unit {
    struct dwarf *dwarf;
    uint64_t offset; /* in .debug_info */
    uint16_t version;
    uint8_t offset_size;
    uint64_t low_pc, str_offsets_base, addr_base, rnglists_base;
    size_t first_path; /* its files are the paths from this one on */
};

/* An attribute as it is stored. Its form is 0 if it is absent. */
struct dwarf_value {
    uint64_t form;
    uint64_t number;
    const char *string;
};

enum {
    DW_FORM_addr = 0x01,
    DW_FORM_ref_addr = 0x10,
    DW_FORM_ref1 = 0x11,
    DW_FORM_ref_udata = 0x15,
    DW_FORM_implicit_const = 0x21,
    DW_FORM_rnglistx = 0x23,
};

/* The bytes of a unit or a line table, after its length. */
struct cursor pm_dwarf_take_unit(struct cursor *all, uint8_t *offset_size);
struct dwarf_value pm_dwarf_value(const struct dwarf_unit *unit, struct cursor *at, uint64_t form);
/* NULL if it is no string, or lies in another file. */
const char *pm_dwarf_string(const struct dwarf_unit *unit, struct dwarf_value value);
uint64_t pm_dwarf_indexed_address(const struct dwarf_unit *unit, uint64_t index);
bool pm_dwarf_is_address_index(struct dwarf_value value);
void pm_dwarf_read_lines(struct dwarf_unit *unit, uint64_t offset, const char *folder);
/* NULL if the unit has no such file. */
const char *pm_dwarf_file(const struct dwarf_unit *unit, uint64_t number);

static inline bool dwarf_check(struct dwarf *dwarf, bool holds, int error) {
    if (!holds && !dwarf->error)
        dwarf->error = error;
    return !dwarf->error;
}

/* Tables refer to each other, so a small damaged object could ask for any amount of work. */
static inline bool dwarf_spend(struct dwarf *dwarf, uint64_t steps) {
    return dwarf_check(dwarf, !__builtin_sub_overflow(dwarf->steps_left, steps, &dwarf->steps_left),
                       -ENOEXEC);
}

/* Whether to read on. */
static inline bool dwarf_step(struct dwarf *dwarf, const struct cursor *at) {
    return dwarf_check(dwarf, !at->overrun, -ENOEXEC) && dwarf_spend(dwarf, 1);
}

/* Code that was left out starts at 0. */
static inline void dwarf_add(struct dwarf *dwarf, source_ranges *to, struct source_range range) {
    if (!range.start || range.start >= range.end || !dwarf_spend(dwarf, 8))
        return;
    range.start += dwarf->bias;
    range.end += dwarf->bias;
    dwarf_check(dwarf, VECTOR_APPEND(*to, range), -ENOMEM);
}
