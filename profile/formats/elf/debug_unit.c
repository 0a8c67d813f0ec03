#include "profile/formats/elf/debug_unit.h"

#include <dwarf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/temporary.h"

#define NESTING_MAX 512

struct reader {
    struct debug_unit *unit;
    const struct debug_unit_context *context;
    GArray *scopes;
    GArray *ranges;
    GArray *lines;
    Dwarf_Files *files;
    const char *folder; /* the compiler's; or NULL */
    Dwarf_Off root;
    Dwarf_Off paged_out;
};

bool add_ranges_of_entry(GArray *ranges, uint64_t base, Dwarf_Die *entry, uint32_t owner) {
    guint before = ranges->len;
    Dwarf_Addr list_base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(entry, next, &list_base, &start, &end)) > 0;)
        address_ranges_add(ranges, base, start, end, owner);
    return ranges->len > before;
}

static struct source_place place_in(struct reader *reader, uint64_t file, uint64_t line) {
    const char **files = reader->unit->files;
    if (file >= reader->unit->file_count)
        return (struct source_place){0};
    const char *name = files[file] ? NULL : dwarf_filesrc(reader->files, file, NULL, NULL);
    if (name) {
        bool is_relative = *name != '/' && reader->folder && *reader->folder == '/';
        g_autofree char *path = is_relative ? g_build_filename(reader->folder, name, NULL) : NULL;
        files[file] = g_string_chunk_insert_const(reader->context->strings, path ?: name);
    }
    return (struct source_place){(uint32_t)file, (uint32_t)line};
}

static void add_line(struct reader *reader, Dwarf_Line *row) {
    Dwarf_Addr address;
    Dwarf_Files *files;
    size_t file;
    int number;
    bool is_end;
    if (dwarf_lineaddr(row, &address) || dwarf_line_file(row, &files, &file) ||
        dwarf_lineno(row, &number) || dwarf_lineendsequence(row, &is_end) ||
        address - reader->context->base > UINT32_MAX)
        return;
    struct source_line line = {(uint32_t)(address - reader->context->base),
                               place_in(reader, file, is_end ? 0 : (uint32_t)number)};
    GArray *lines = reader->lines;
    struct source_line *last =
        lines->len ? &g_array_index(lines, struct source_line, lines->len - 1) : NULL;
    if (last && last->address == line.address)
        *last = line;
    else if (!last || memcmp(&last->place, &line.place, sizeof line.place) != 0)
        g_array_append_val(lines, line);
}

static void read_lines(struct reader *reader, Dwarf_Die *skeleton) {
    Dwarf_Lines *rows;
    size_t row_count, file_count;
    if (dwarf_getsrclines(skeleton, &rows, &row_count) ||
        dwarf_getsrcfiles(skeleton, &reader->files, &file_count))
        return;
    reader->unit->files = g_new0(const char *, file_count);
    reader->unit->file_count = file_count;
    for (size_t i = 0; i < row_count; i++)
        add_line(reader, dwarf_onesrcline(rows, i));
    reader->unit->lines_in_libdw = row_count + file_count;
}

static uint64_t number_of(Dwarf_Die *entry, unsigned name, uint64_t otherwise) {
    Dwarf_Attribute attribute;
    Dwarf_Word number;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &number) ? otherwise : number;
}

/* Its index; NO_RANGE if it has no code. */
static uint32_t add_scope(struct reader *reader, Dwarf_Die *entry, uint32_t caller) {
    if (!add_ranges_of_entry(reader->ranges, reader->context->base, entry, reader->scopes->len))
        return NO_RANGE;
    struct scope scope = {(uint32_t)(dwarf_dieoffset(entry) - reader->root), .caller = caller};
    if (caller != NO_RANGE)
        scope.call = place_in(reader, number_of(entry, DW_AT_call_file, UINT64_MAX),
                              number_of(entry, DW_AT_call_line, 0));
    g_array_append_val(reader->scopes, scope);
    return reader->scopes->len - 1;
}

/* The code of a lambda or a local class may lie within a type, within a function without code. */
static void read_scopes(struct reader *reader, Dwarf_Die *parent, uint32_t caller, unsigned depth) {
    Dwarf_Die entry;
    if (depth == NESTING_MAX || dwarf_child(parent, &entry) != 0)
        return;
    do {
        debug_sections_pass(reader->context->sections, dwarf_dieoffset(&entry), &reader->paged_out);
        uint32_t scope;
        switch (dwarf_tag(&entry)) {
        case DW_TAG_subprogram:
            if (!dwarf_hasattr(&entry, DW_AT_declaration))
                read_scopes(reader, &entry, add_scope(reader, &entry, NO_RANGE), depth + 1);
            break;
        case DW_TAG_inlined_subroutine:
            if (caller != NO_RANGE && (scope = add_scope(reader, &entry, caller)) != NO_RANGE)
                read_scopes(reader, &entry, scope, depth + 1);
            break;
        case DW_TAG_lexical_block:
        case DW_TAG_try_block:
        case DW_TAG_catch_block:
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
        case DW_TAG_enumeration_type:
            read_scopes(reader, &entry, caller, depth + 1);
            break;
        default:
            break;
        }
    } while (dwarf_siblingof(&entry, &entry) == 0);
}

struct debug_unit *debug_unit_read(Dwarf_Die *skeleton, Dwarf_Die *root,
                                   const struct debug_unit_context *context) {
    struct debug_unit *unit = g_new0(struct debug_unit, 1);
    Dwarf_Attribute attribute;
    struct reader reader = {
        unit,
        context,
        .scopes = g_array_new(FALSE, FALSE, sizeof(struct scope)),
        .ranges = g_array_new(FALSE, FALSE, sizeof(struct address_range)),
        .lines = g_array_new(FALSE, FALSE, sizeof(struct source_line)),
        .folder = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute)),
        .root = dwarf_dieoffset(root),
        .paged_out = dwarf_dieoffset(root),
    };
    read_lines(&reader, skeleton);
    read_scopes(&reader, root, NO_RANGE, 0);
    unit->scopes = shrink_to_fit(reader.scopes, &unit->scope_count);
    unit->lines = shrink_to_fit(reader.lines, &unit->line_count);
    unit->ranges = address_ranges_sort(reader.ranges);
    return unit;
}

static void free_tables(struct debug_unit *unit) {
    g_free(unit->scopes);
    g_free(unit->lines);
    g_free(unit->ranges.sorted);
}

void debug_unit_free(struct debug_unit *unit) {
    if (!unit)
        return;
    if (unit->mapping)
        munmap(unit->mapping, debug_unit_size(unit));
    else
        free_tables(unit);
    g_free(unit->files);
    g_free(unit);
}

size_t debug_unit_size(const struct debug_unit *unit) {
    return unit->scope_count * sizeof *unit->scopes + unit->line_count * sizeof *unit->lines +
           unit->ranges.count * sizeof *unit->ranges.sorted;
}

void debug_unit_move_to_file(struct debug_unit *unit, int fd) {
    off_t page = sysconf(_SC_PAGESIZE);
    off_t start = lseek(fd, (lseek(fd, 0, SEEK_END) + page - 1) / page * page, SEEK_SET);
    const struct address_ranges *ranges = &unit->ranges;
    if (!write_temporary_file(fd, unit->scopes, unit->scope_count * sizeof *unit->scopes, NULL) ||
        !write_temporary_file(fd, unit->lines, unit->line_count * sizeof *unit->lines, NULL) ||
        !write_temporary_file(fd, ranges->sorted, ranges->count * sizeof *ranges->sorted, NULL))
        return;
    void *mapping = mmap(NULL, debug_unit_size(unit), PROT_READ, MAP_PRIVATE, fd, start);
    if (mapping == MAP_FAILED)
        return;
    free_tables(unit);
    unit->scopes = unit->mapping = mapping;
    unit->lines = (struct source_line *)(unit->scopes + unit->scope_count);
    unit->ranges.sorted = (struct address_range *)(unit->lines + unit->line_count);
}

void debug_unit_page_out(const struct debug_unit *unit) {
    madvise(unit->mapping, debug_unit_size(unit), MADV_DONTNEED);
}

struct source_place debug_unit_place(const struct debug_unit *unit, uint32_t address) {
    uint32_t index = last_at_or_before(unit->lines, unit->line_count, sizeof *unit->lines, address);
    return index == NO_RANGE ? (struct source_place){0} : unit->lines[index].place;
}
