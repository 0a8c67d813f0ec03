/* Walks .debug_info, for each unit's line table and its inlined calls. */
#include "perfmap/object/dwarf.h"

enum {
    DW_UT_compile = 1,
    DW_UT_skeleton = 4,
    DW_TAG_inlined_subroutine = 0x1d,
    DW_TAG_subprogram = 0x2e,
    NESTING_MAX = 1024,
    ORIGINS_MAX = 8,
};

enum range_entry {
    DW_RLE_end_of_list,
    DW_RLE_base_addressx,
    DW_RLE_startx_endx,
    DW_RLE_startx_length,
    DW_RLE_offset_pair,
    DW_RLE_base_address,
    DW_RLE_start_end,
    DW_RLE_start_length,
};

/* What we read of a debugging information entry. */
struct entry {
    uint64_t tag; /* 0 ends a list of children */
    bool has_children;
    struct dwarf_value name, linkage_name, origin, low_pc, high_pc, ranges, call_file, call_line;
    struct dwarf_value stmt_list, comp_dir, str_offsets_base, addr_base, rnglists_base;
};

struct abbreviation {
    uint64_t code;
    struct cursor rest;
};

struct unit_reader {
    struct dwarf_unit unit;
    struct cursor entries;
    uint64_t abbrev_offset; /* of these, which units may share */
    VECTOR(struct abbreviation) abbreviations;
};

static struct dwarf_value *attribute_of(struct entry *entry, uint64_t number) {
    /* clang-format off */
    switch (number) {
    case 0x03: return &entry->name;
    case 0x10: return &entry->stmt_list;
    case 0x11: return &entry->low_pc;
    case 0x12: return &entry->high_pc;
    case 0x1b: return &entry->comp_dir;
    case 0x31: /* abstract_origin, and specification */
    case 0x47: return &entry->origin;
    case 0x55: return &entry->ranges;
    case 0x58: return &entry->call_file;
    case 0x59: return &entry->call_line;
    case 0x2007: /* before version 4 */
    case 0x6e: return &entry->linkage_name;
    case 0x72: return &entry->str_offsets_base;
    case 0x73: return &entry->addr_base;
    case 0x74: return &entry->rnglists_base;
    default: return NULL;
    }
    /* clang-format on */
}

/* Takes the next attribute of an abbreviation. False at its end. */
static bool next_attribute(struct dwarf *dwarf, struct cursor *at, uint64_t *number,
                           struct dwarf_value *value) {
    *number = cursor_leb(at, false);
    *value = (struct dwarf_value){.form = cursor_leb(at, false)};
    if (value->form == DW_FORM_implicit_const)
        value->number = cursor_leb(at, true);
    return dwarf_step(dwarf, at) && *number;
}

static void read_abbreviations(struct unit_reader *reader, uint64_t offset) {
    struct dwarf *dwarf = reader->unit.dwarf;
    if (reader->abbreviations.count && reader->abbrev_offset == offset)
        return;
    reader->abbrev_offset = offset;
    reader->abbreviations.count = 0;
    struct cursor at = cursor_from(dwarf->abbrev, offset);
    for (uint64_t code, number; (code = cursor_leb(&at, false)) && dwarf_step(dwarf, &at);) {
        dwarf_check(dwarf, VECTOR_APPEND(reader->abbreviations, (struct abbreviation){code, at}),
                    -ENOMEM);
        cursor_leb(&at, false);
        cursor_u8(&at);
        for (struct dwarf_value value; next_attribute(dwarf, &at, &number, &value);)
            continue;
    }
}

/* Compilers number them from 1. */
static struct cursor find_abbreviation(const struct unit_reader *reader, uint64_t code) {
    const struct abbreviation *all = reader->abbreviations.items;
    if (code <= reader->abbreviations.count && all[code - 1].code == code)
        return all[code - 1].rest;
    for (size_t i = 0; i < reader->abbreviations.count && dwarf_spend(reader->unit.dwarf, 1); i++)
        if (all[i].code == code)
            return all[i].rest;
    return (struct cursor){.overrun = true};
}

static bool read_entry(const struct unit_reader *reader, struct cursor *at, struct entry *entry) {
    struct dwarf *dwarf = reader->unit.dwarf;
    *entry = (struct entry){0};
    uint64_t code = cursor_leb(at, false), number;
    if (!code)
        return dwarf_step(dwarf, at);
    struct cursor layout = find_abbreviation(reader, code);
    entry->tag = cursor_leb(&layout, false);
    entry->has_children = cursor_u8(&layout);
    for (struct dwarf_value value; next_attribute(dwarf, &layout, &number, &value);) {
        if (value.form != DW_FORM_implicit_const)
            value = pm_dwarf_value(&reader->unit, at, value.form);
        struct dwarf_value *kept = attribute_of(entry, number);
        if (kept)
            *kept = value;
    }
    return dwarf_step(dwarf, at);
}

/* Reads the header of the next unit, and the entry at its root. False if it holds no code. */
static bool begin_unit(struct unit_reader *reader, struct cursor *all, struct entry *root) {
    struct dwarf *dwarf = reader->unit.dwarf;
    struct dwarf_unit *unit = &reader->unit;
    *unit = (struct dwarf_unit){
        .dwarf = dwarf, .offset = dwarf->info.left - all->left, .first_path = dwarf->paths.count};
    struct cursor *at = &reader->entries;
    *at = pm_dwarf_take_unit(all, &unit->offset_size);
    unit->version = (uint16_t)cursor_fixed(at, 2);
    uint8_t type = unit->version >= 5 ? cursor_u8(at) : DW_UT_compile;
    uint8_t address_size = unit->version >= 5 ? cursor_u8(at) : 0;
    uint64_t abbrev_offset = cursor_fixed(at, unit->offset_size);
    address_size = unit->version >= 5 ? address_size : cursor_u8(at);
    cursor_skip(at, type == DW_UT_skeleton, sizeof(uint64_t)); /* the id of its other half */
    at->overrun |= unit->version < 2 || unit->version > 5 || address_size != sizeof(uint64_t);
    if (!dwarf_step(dwarf, at) || (type != DW_UT_compile && type != DW_UT_skeleton))
        return false;
    read_abbreviations(reader, abbrev_offset);
    if (!read_entry(reader, at, root))
        return false;
    unit->str_offsets_base = root->str_offsets_base.number;
    unit->addr_base = root->addr_base.number;
    unit->rnglists_base = root->rnglists_base.number;
    return true;
}

/* After link-time optimization, a function may be described in another unit. This moves `other`
 * there. The entry is overrun if no unit of code holds it. */
static struct cursor find_entry(struct unit_reader *other, uint64_t offset) {
    struct dwarf *dwarf = other->unit.dwarf;
    for (struct cursor all = dwarf->info; dwarf_step(dwarf, &all) && all.left;) {
        struct cursor unit = all;
        struct entry root;
        pm_dwarf_take_unit(&all, &(uint8_t){0});
        if (offset < dwarf->info.left - all.left)
            return begin_unit(other, &unit, &root) ? cursor_from(dwarf->info, offset)
                                                   : (struct cursor){.overrun = true};
    }
    return (struct cursor){.overrun = true};
}

/* The name that the function's symbol would have. NULL if that is in another file. */
static const char *callee_of(const struct unit_reader *reader, struct unit_reader *other,
                             struct entry entry) {
    const char *name = NULL;
    for (int i = 0; i < ORIGINS_MAX; i++) {
        if (entry.linkage_name.form)
            return pm_dwarf_string(&reader->unit, entry.linkage_name);
        name = name ?: pm_dwarf_string(&reader->unit, entry.name);
        struct cursor at = {.overrun = true};
        if (entry.origin.form >= DW_FORM_ref1 && entry.origin.form <= DW_FORM_ref_udata) {
            at = cursor_from(reader->unit.dwarf->info, reader->unit.offset + entry.origin.number);
        } else if (entry.origin.form == DW_FORM_ref_addr) {
            at = find_entry(other, entry.origin.number);
            reader = other;
        }
        if (at.overrun || !read_entry(reader, &at, &entry))
            break;
    }
    return name;
}

static uint64_t address_of(const struct dwarf_unit *unit, struct dwarf_value value) {
    return pm_dwarf_is_address_index(value) ? pm_dwarf_indexed_address(unit, value.number)
                                            : value.number;
}

/* Takes an entry of .debug_rnglists, which may only move the base. False at the end. */
static bool next_range(const struct dwarf_unit *unit, struct cursor *at, uint64_t *base,
                       struct source_range *range) {
    enum range_entry kind = cursor_u8(at);
    at->overrun |= kind > DW_RLE_start_length;
    if (kind == DW_RLE_end_of_list)
        return false;
    range->start = kind >= DW_RLE_base_address ? cursor_u64(at)
                   : kind == DW_RLE_offset_pair
                       ? *base + cursor_leb(at, false)
                       : pm_dwarf_indexed_address(unit, cursor_leb(at, false));
    if (kind == DW_RLE_base_address || kind == DW_RLE_base_addressx)
        *base = range->end = range->start;
    else if (kind == DW_RLE_start_end)
        range->end = cursor_u64(at);
    else if (kind == DW_RLE_startx_endx)
        range->end = pm_dwarf_indexed_address(unit, cursor_leb(at, false));
    else
        range->end = (kind == DW_RLE_offset_pair ? *base : range->start) + cursor_leb(at, false);
    if (kind == DW_RLE_offset_pair && !*base && unit->dwarf->bias)
        range->start = 0; /* in a function that the linker left out */
    return true;
}

/* The same for .debug_ranges, before version 5. */
static bool next_old_range(struct cursor *at, uint64_t *base, struct source_range *range) {
    uint64_t start = cursor_u64(at), end = cursor_u64(at);
    range->start = start == UINT64_MAX ? 0 : *base + start;
    range->end = *base + end;
    *base = start == UINT64_MAX ? end : *base;
    return start || end;
}

static void add_call(const struct dwarf_unit *unit, const struct entry *entry,
                     struct source_range call) {
    struct dwarf *dwarf = unit->dwarf;
    if (!entry->ranges.form) {
        bool is_end =
            entry->high_pc.form == DW_FORM_addr || pm_dwarf_is_address_index(entry->high_pc);
        call.start = address_of(unit, entry->low_pc);
        call.end = address_of(unit, entry->high_pc) + (is_end ? 0 : call.start);
        dwarf_add(dwarf, &dwarf->calls, call);
        return;
    }
    uint64_t offset = entry->ranges.number, base = unit->low_pc;
    if (entry->ranges.form == DW_FORM_rnglistx) {
        struct cursor offsets = cursor_from(dwarf->rnglists, unit->rnglists_base);
        cursor_skip(&offsets, offset, unit->offset_size);
        offset = unit->rnglists_base + cursor_fixed(&offsets, unit->offset_size);
        dwarf_step(dwarf, &offsets);
    }
    struct cursor at = cursor_from(unit->version >= 5 ? dwarf->rnglists : dwarf->ranges, offset);
    while (dwarf_step(dwarf, &at) && (unit->version >= 5 ? next_range(unit, &at, &base, &call)
                                                         : next_old_range(&at, &base, &call)))
        dwarf_add(dwarf, &dwarf->calls, call);
    dwarf_step(dwarf, &at);
}

static void read_calls(struct unit_reader *reader, struct unit_reader *other) {
    uint16_t depths[NESTING_MAX] = {0}; /* of the inlined calls around each open entry */
    struct entry entry;
    for (int open = 0; open >= 0 && reader->entries.left;) {
        if (!read_entry(reader, &reader->entries, &entry))
            return;
        uint16_t depth = entry.tag == DW_TAG_subprogram ? 0 : depths[open];
        if (entry.tag == DW_TAG_inlined_subroutine)
            add_call(
                &reader->unit, &entry,
                (struct source_range){.file = pm_dwarf_file(&reader->unit, entry.call_file.number),
                                      .line = (uint32_t)entry.call_line.number,
                                      .depth = ++depth,
                                      .callee = callee_of(reader, other, entry)});
        if (!entry.tag)
            open--;
        else if (entry.has_children &&
                 dwarf_check(reader->unit.dwarf, open + 1 < NESTING_MAX, -E2BIG))
            depths[++open] = depth;
    }
}

static void read_units(struct dwarf *dwarf) {
    struct unit_reader reader = {.unit.dwarf = dwarf}, other = reader;
    struct entry root;
    for (struct cursor all = dwarf->info; dwarf_step(dwarf, &all) && all.left;) {
        if (!begin_unit(&reader, &all, &root) || !root.stmt_list.form)
            continue;
        reader.unit.low_pc = address_of(&reader.unit, root.low_pc);
        pm_dwarf_read_lines(&reader.unit, root.stmt_list.number,
                            pm_dwarf_string(&reader.unit, root.comp_dir));
        if (root.has_children)
            read_calls(&reader, &other);
    }
    VECTOR_FREE(reader.abbreviations);
    VECTOR_FREE(other.abbreviations);
}

static int by_start_and_depth(const void *a, const void *b) {
    const struct source_range *first = a, *second = b;
    return (first->start > second->start) - (first->start < second->start)
               ?: (int)first->depth - (int)second->depth;
}

int pm_dwarf_read(struct dwarf *dwarf, const struct elf_file *elf) {
    *dwarf = (struct dwarf){.bias = elf->bias, .steps_left = 1 << 20};
    const struct {
        const char *name;
        struct cursor *bytes;
    } parts[] = {
        {".debug_info", &dwarf->info},         {".debug_abbrev", &dwarf->abbrev},
        {".debug_line", &dwarf->line},         {".debug_str", &dwarf->str},
        {".debug_line_str", &dwarf->line_str}, {".debug_str_offsets", &dwarf->str_offsets},
        {".debug_addr", &dwarf->addr},         {".debug_ranges", &dwarf->ranges},
        {".debug_rnglists", &dwarf->rnglists},
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        struct elf_section *section = pm_elf_section(elf, parts[i].name);
        if (section && section->header.sh_flags & SHF_COMPRESSED)
            return 0;
        int error = section ? pm_elf_relocate(elf, section) : 0;
        if (error)
            return error;
        *parts[i].bytes = section ? section->bytes : (struct cursor){0};
        dwarf->steps_left += 64 * parts[i].bytes->left;
    }
    read_units(dwarf);
    VECTOR_SORT(dwarf->lines, by_start_and_depth);
    VECTOR_SORT(dwarf->calls, by_start_and_depth);
    return dwarf->error;
}

void pm_dwarf_free(struct dwarf *dwarf) {
    for (size_t i = 0; i < dwarf->paths.count; i++)
        free(dwarf->paths.items[i]);
    VECTOR_FREE(dwarf->paths);
    VECTOR_FREE(dwarf->lines);
    VECTOR_FREE(dwarf->calls);
}
