/* One unit's table in .debug_line: its files, and the program that gives each address a line. */
#include <stdio.h>

#include "perfmap/object/dwarf.h"

enum {
    DW_LNCT_path = 1,
    DW_LNCT_directory_index = 2,
    DW_LNS_copy = 1,
    DW_LNS_advance_pc = 2,
    DW_LNS_advance_line = 3,
    DW_LNS_set_file = 4,
    DW_LNS_const_add_pc = 8,
    DW_LNS_fixed_advance_pc = 9,
    DW_LNE_end_sequence = 1,
    DW_LNE_set_address = 2,
};

struct line_header {
    uint8_t instruction_size;
    int8_t line_base;
    uint8_t line_range;
    uint8_t opcode_base;
    const uint8_t *operand_counts;
};

const char *pm_dwarf_file(const struct dwarf_unit *unit, uint64_t number) {
    const struct dwarf *dwarf = unit->dwarf;
    const char *path = number < dwarf->paths.count - unit->first_path
                           ? dwarf->paths.items[unit->first_path + number]
                           : "";
    return path[0] ? path : NULL;
}

static void add_path(struct dwarf *dwarf, const char *folder, const char *name) {
    if (!folder || name[0] == '/' || strcmp(folder, ".") == 0)
        folder = "";
    char *path;
    int length = asprintf(&path, "%s%s%s", folder, folder[0] && name[0] ? "/" : "", name);
    if (length >= 0 && VECTOR_APPEND(dwarf->paths, path)) {
        dwarf_spend(dwarf, (uint64_t)length + 8);
        return;
    }
    if (length >= 0)
        free(path);
    dwarf_check(dwarf, false, -ENOMEM);
}

/* Reads the folders and then, in the same way, the files. Each is relative to one of the paths
 * from `first_path` on: a folder to the first, and a file to that which it names. */
static void read_paths(const struct dwarf_unit *table, struct cursor *at, bool are_files) {
    struct dwarf *dwarf = table->dwarf;
    if (table->version < 5) {
        for (const char *name; (name = cursor_text(at))[0] && dwarf_step(dwarf, at);) {
            add_path(dwarf, pm_dwarf_file(table, are_files ? cursor_leb(at, false) : 0), name);
            for (int time_and_size = 0; are_files && time_and_size < 2; time_and_size++)
                cursor_leb(at, false);
        }
        return;
    }
    uint8_t field_count = cursor_u8(at);
    const struct cursor fields = *at;
    for (int i = 0; i < 2 * field_count; i++)
        cursor_leb(at, false);
    for (uint64_t left = cursor_leb(at, false); left && dwarf_step(dwarf, at); left--) {
        struct cursor field = fields;
        const char *name = NULL;
        uint64_t folder = 0;
        for (int i = 0; i < field_count && dwarf_step(dwarf, at); i++) {
            uint64_t content = cursor_leb(&field, false);
            struct dwarf_value value = pm_dwarf_value(table, at, cursor_leb(&field, false));
            name = content == DW_LNCT_path ? pm_dwarf_string(table, value) : name;
            folder = content == DW_LNCT_directory_index ? value.number : folder;
        }
        add_path(dwarf, pm_dwarf_file(table, folder), name ?: "");
    }
}

static void run_program(const struct dwarf_unit *unit, const struct line_header *header,
                        struct cursor at) {
    const struct source_range initial = {.file = pm_dwarf_file(unit, 1), .line = 1};
    struct source_range row = initial, last = {0};
    bool is_left_out = true;
    while (dwarf_step(unit->dwarf, &at) && at.left) {
        uint8_t opcode = cursor_u8(&at);
        bool adds_row = opcode == DW_LNS_copy, ends = false;
        if (opcode >= header->opcode_base) {
            unsigned special = opcode - header->opcode_base;
            row.start += special / header->line_range * header->instruction_size;
            row.line += header->line_base + special % header->line_range;
            adds_row = true;
        } else if (opcode == 0) {
            struct cursor extended = cursor_take(&at, cursor_leb(&at, false));
            opcode = cursor_u8(&extended);
            adds_row = ends = opcode == DW_LNE_end_sequence;
            if (opcode == DW_LNE_set_address)
                is_left_out = !(row.start = cursor_u64(&extended));
        } else if (opcode == DW_LNS_advance_pc) {
            row.start += cursor_leb(&at, false) * header->instruction_size;
        } else if (opcode == DW_LNS_advance_line) {
            row.line += (uint32_t)cursor_leb(&at, true);
        } else if (opcode == DW_LNS_set_file) {
            row.file = pm_dwarf_file(unit, cursor_leb(&at, false));
        } else if (opcode == DW_LNS_const_add_pc) {
            row.start +=
                (255 - header->opcode_base) / header->line_range * header->instruction_size;
        } else if (opcode == DW_LNS_fixed_advance_pc) {
            row.start += cursor_fixed(&at, 2);
        } else {
            for (int i = 0; i < header->operand_counts[opcode - 1]; i++)
                cursor_leb(&at, false);
        }
        if (!adds_row)
            continue;
        last.end = row.start;
        if (last.file && last.line && !is_left_out)
            dwarf_add(unit->dwarf, &unit->dwarf->lines, last);
        last = ends ? (struct source_range){0} : row;
        row = ends ? initial : row;
    }
}

void pm_dwarf_read_lines(struct dwarf_unit *unit, uint64_t offset, const char *folder) {
    struct dwarf *dwarf = unit->dwarf;
    struct dwarf_unit table = *unit;
    struct cursor rest = cursor_from(dwarf->line, offset);
    struct cursor program = pm_dwarf_take_unit(&rest, &table.offset_size);
    table.version = (uint16_t)cursor_fixed(&program, 2);
    cursor_skip(&program, table.version >= 5, 2); /* the sizes of an address and a segment */
    struct cursor at = cursor_take(&program, cursor_fixed(&program, table.offset_size));
    struct line_header header = {.instruction_size = cursor_u8(&at)};
    cursor_skip(&at, table.version >= 4 ? 2 : 1, 1); /* operations in an instruction; is_stmt */
    header.line_base = (int8_t)cursor_u8(&at);
    header.line_range = cursor_u8(&at);
    header.opcode_base = cursor_u8(&at);
    header.operand_counts = cursor_skip(&at, header.opcode_base - 1U, 1);
    at.overrun |= table.version < 2 || table.version > 5 || !header.line_range;

    /* Before version 5, neither list holds its entry number 0. */
    table.first_path = dwarf->paths.count;
    if (table.version < 5)
        add_path(dwarf, NULL, folder ?: "");
    read_paths(&table, &at, false);
    unit->first_path = dwarf->paths.count;
    if (table.version < 5)
        add_path(dwarf, NULL, "");
    read_paths(&table, &at, true);
    if (dwarf_step(dwarf, &at))
        run_program(unit, &header, program);
}
