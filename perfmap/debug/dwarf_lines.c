#include "perfmap/debug/dwarf_lines.h"

#include "perfmap/debug/source.h"

enum {
    DWARF_VERSION = 4,
    DW_TAG_compile_unit = 0x11,
    DW_TAG_inlined_subroutine = 0x1d,
    DW_TAG_subprogram = 0x2e,
    DW_AT_name = 0x03,
    DW_AT_stmt_list = 0x10,
    DW_AT_low_pc = 0x11,
    DW_AT_high_pc = 0x12,
    DW_AT_language = 0x13,
    DW_AT_inline = 0x20,
    DW_AT_call_file = 0x58,
    DW_AT_call_line = 0x59,
    DW_AT_linkage_name = 0x6e,
    DW_INL_inlined = 1,
    DW_LANG_C_plus_plus = 0x04,
    DW_FORM_addr = 0x01,
    DW_FORM_data4 = 0x06,
    DW_FORM_string = 0x08,
    DW_FORM_udata = 0x0f,
    DW_FORM_sec_offset = 0x17,
    DW_LNS_copy = 1,
    DW_LNS_advance_pc = 2,
    DW_LNS_advance_line = 3,
    DW_LNS_set_file = 4,
    DW_LNE_end_sequence = 1,
    DW_LNE_set_address = 2,
    UNIT_ABBREVIATION = 1,
    PARENT_UNIT_ABBREVIATION,
    FUNCTION_ABBREVIATION,
    CALL_ABBREVIATION,
    INLINED_ABBREVIATION,
};

/* clang-format off */
const uint8_t pm_dwarf_abbrev[DWARF_ABBREV_SIZE] = {
    UNIT_ABBREVIATION, DW_TAG_compile_unit, /* children: */ 0,
    DW_AT_name, DW_FORM_string,
    DW_AT_stmt_list, DW_FORM_sec_offset,
    DW_AT_low_pc, DW_FORM_addr,
    DW_AT_high_pc, DW_FORM_data4,
    0, 0, 0,
};

#define NAME DW_AT_name, DW_FORM_string, DW_AT_linkage_name, DW_FORM_string
#define NAME_AND_RANGE NAME, DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_data4

static const uint8_t call_abbreviations[] = {
    PARENT_UNIT_ABBREVIATION, DW_TAG_compile_unit, /* children: */ 1,
    DW_AT_name, DW_FORM_string,
    DW_AT_stmt_list, DW_FORM_sec_offset,
    DW_AT_low_pc, DW_FORM_addr,
    DW_AT_high_pc, DW_FORM_data4,
    DW_AT_language, DW_FORM_udata, 0, 0,
    FUNCTION_ABBREVIATION, DW_TAG_subprogram, 1, NAME_AND_RANGE, 0, 0,
    CALL_ABBREVIATION, DW_TAG_inlined_subroutine, 1, NAME_AND_RANGE,
    DW_AT_call_file, DW_FORM_udata, DW_AT_call_line, DW_FORM_udata, 0, 0,
    INLINED_ABBREVIATION, DW_TAG_subprogram, 0, NAME, DW_AT_inline, DW_FORM_udata, 0, 0,
};

static const uint8_t line_parameters[] = {
    /* instruction length, operations in one, is_stmt: */ 1, 1, 1,
    /* line base, line range, opcode base: */ 0, 1, 13,
    /* operands of the standard opcodes: */ 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1,
    /* no folders: */ 0,
};
/* clang-format on */

static size_t begin_length(struct buffer *out) {
    buffer_u32(out, 0);
    return out->size;
}

static void end_length(struct buffer *out, size_t start) {
    buffer_patch_u32(out, start - sizeof(uint32_t), out->size - start);
}

/* The files are the source's strings up to the last one that is a file, numbered from 1. */
static void add_files(struct buffer *out, const struct source *source, bool with_calls,
                      struct buffer *offsets) {
    uint64_t last = 0;
    for (size_t i = 0; i < source->line_count; i++)
        last = larger(last, source->lines[i].file);
    for (size_t i = 0; with_calls && i < source->inline_count; i++)
        last = larger(last, source_inlines(source)[i].file);
    for (uint32_t at = 1; at <= last; at += (uint32_t)strlen(source_string(source, at)) + 1) {
        buffer_u32(offsets, at);
        buffer_string(out, source_string(source, at));
        buffer_add(out, "\0\0\0", 3); /* folder, time, size */
    }
    buffer_u8(out, 0);
    out->failed |= offsets->failed;
}

static size_t file_number(const struct buffer *offsets, uint32_t file) {
    const uint32_t *sorted = (const uint32_t *)offsets->bytes;
    size_t low = 0;
    for (size_t high = offsets->size / sizeof *sorted; low < high;) {
        size_t middle = (low + high) / 2;
        if (sorted[middle] < file)
            low = middle + 1;
        else
            high = middle;
    }
    return low + 1;
}

static void add_line_program(struct buffer *out, const struct source *source, uint64_t address,
                             uint32_t size, bool with_calls, struct buffer *file_offsets) {
    size_t unit = begin_length(out);
    buffer_u16(out, DWARF_VERSION);
    size_t header = begin_length(out);
    buffer_add(out, line_parameters, sizeof line_parameters);
    add_files(out, source, with_calls, file_offsets);
    end_length(out, header);

    buffer_add(out, (uint8_t[]){0, 1 + sizeof address, DW_LNE_set_address}, 3);
    buffer_u64(out, address);
    struct perfmap_journal_line state = {.line = 1};
    for (const struct perfmap_journal_line *line = source->lines;
         line < source->lines + source->line_count; state = *line++) {
        if (line->file != state.file) {
            buffer_u8(out, DW_LNS_set_file);
            pm_buffer_uleb(out, file_number(file_offsets, line->file));
        }
        buffer_u8(out, DW_LNS_advance_pc);
        pm_buffer_uleb(out, line->offset - state.offset);
        buffer_u8(out, DW_LNS_advance_line);
        pm_buffer_sleb(out, (int64_t)line->line - state.line);
        buffer_u8(out, DW_LNS_copy);
    }
    buffer_u8(out, DW_LNS_advance_pc);
    pm_buffer_uleb(out, size - state.offset);
    buffer_add(out, (uint8_t[]){0, 1, DW_LNE_end_sequence}, 3);
    end_length(out, unit);
}

static void begin_entry(struct buffer *out, uint8_t abbreviation, const char *name) {
    buffer_u8(out, abbreviation);
    buffer_name(out, name, strlen(name));
    buffer_name(out, name, strlen(name));
}

/* gdb's index does not look inside functions, so `break` finds an inlined one only by these. */
static void declare_inlined(struct buffer *out, const struct source *source) {
    const struct perfmap_journal_inline *ranges = source_inlines(source);
    uint32_t newest = 0; /* strings lie in the order of their first use */
    for (size_t i = 0; i < source->inline_count; i++)
        if (ranges[i].depth && ranges[i].name > newest) {
            newest = ranges[i].name;
            begin_entry(out, INLINED_ABBREVIATION, source_string(source, newest));
            buffer_u8(out, DW_INL_inlined);
        }
}

static void begin_function(struct buffer *out, uint8_t abbreviation, const char *name,
                           uint64_t address, uint32_t size) {
    begin_entry(out, abbreviation, name);
    buffer_u64(out, address);
    buffer_u32(out, size);
}

/* A range that is followed by a deeper one is a call of that one's function. */
static void add_calls(struct buffer *out, const struct symbol *symbol, uint64_t address,
                      const struct buffer *file_offsets) {
    const struct source *source = symbol_source(symbol);
    const struct perfmap_journal_inline *ranges = source_inlines(source);
    pm_buffer_uleb(out, DW_LANG_C_plus_plus); /* so that gdb demangles */
    declare_inlined(out, source);
    begin_function(out, FUNCTION_ABBREVIATION, symbol->name, address, symbol->size);
    for (size_t i = 0; i < source->inline_count; i++) {
        uint32_t next_depth = i + 1 < source->inline_count ? ranges[i + 1].depth : 0;
        if (next_depth <= ranges[i].depth) {
            buffer_zeros(out, ranges[i].depth - next_depth);
            continue;
        }
        begin_function(out, CALL_ABBREVIATION, source_string(source, ranges[i + 1].name),
                       address + ranges[i].offset, ranges[i].size);
        pm_buffer_uleb(out, ranges[i].file ? file_number(file_offsets, ranges[i].file) : 0);
        pm_buffer_uleb(out, ranges[i].line);
    }
    buffer_zeros(out, 2); /* the ends of the function and of the unit */
}

void pm_dwarf_add_abbreviations(struct buffer *out) {
    buffer_add(out, call_abbreviations, sizeof call_abbreviations);
    buffer_add(out, pm_dwarf_abbrev, sizeof pm_dwarf_abbrev);
}

void pm_dwarf_add_unit(struct buffer *info, struct buffer *lines, size_t lines_offset,
                       const struct symbol *symbol, uint64_t address, bool with_calls) {
    const struct source *source = symbol_source(symbol);
    if (!source || !source->line_count)
        return;
    with_calls = with_calls && source->inline_count;
    size_t unit = begin_length(info);
    buffer_u16(info, DWARF_VERSION);
    buffer_u32(info, 0); /* offset of the abbreviations */
    buffer_u8(info, sizeof address);
    buffer_u8(info, with_calls ? PARENT_UNIT_ABBREVIATION : UNIT_ABBREVIATION);
    buffer_string(info, source_string(source, source->lines[0].file));
    buffer_u32(info, (uint32_t)(lines_offset + lines->size));
    buffer_u64(info, address);
    buffer_u32(info, symbol->size);
    SCOPED_BUFFER file_offsets = {0};
    add_line_program(lines, source, address, symbol->size, with_calls, &file_offsets);
    if (with_calls)
        add_calls(info, symbol, address, &file_offsets);
    end_length(info, unit);
}
