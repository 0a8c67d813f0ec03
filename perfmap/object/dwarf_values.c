/* The forms in which DWARF stores a value. */
#include "perfmap/object/dwarf.h"

/* After the sizes of 1 to 16 bytes. A block begins with its size. */
enum layout {
    UNKNOWN,
    NOTHING = 17,
    OFFSET,
    UNSIGNED,
    SIGNED,
    STRING,
    BLOCK1,
    BLOCK2,
    BLOCK4,
    BLOCK,
};

enum meaning {
    NUMBER,
    IN_STR,
    IN_LINE_STR,
    STRING_INDEX,
    ADDRESS_INDEX,
};

enum {
    DW_FORM_indirect = 0x16,
    DW_FORM_GNU_addr_index = 0x1f01,
    DW_FORM_GNU_str_index = 0x1f02,
    DW_FORM_GNU_ref_alt = 0x1f20,
    DW_FORM_GNU_strp_alt = 0x1f21,
};

struct form {
    uint8_t layout;
    uint8_t meaning;
};

/* clang-format off */
static const struct form forms[] = {
    [0x01] = {8, NUMBER},               /* addr */
    [0x03] = {BLOCK2, NUMBER},          [0x04] = {BLOCK4, NUMBER},
    [0x05] = {2, NUMBER},               [0x06] = {4, NUMBER},       /* data2, data4 */
    [0x07] = {8, NUMBER},               [0x08] = {STRING, NUMBER},  /* data8, string */
    [0x09] = {BLOCK, NUMBER},           [0x0a] = {BLOCK1, NUMBER},
    [0x0b] = {1, NUMBER},               [0x0c] = {1, NUMBER},       /* data1, flag */
    [0x0d] = {SIGNED, NUMBER},          [0x0e] = {OFFSET, IN_STR},  /* sdata, strp */
    [0x0f] = {UNSIGNED, NUMBER},        [0x10] = {OFFSET, NUMBER},  /* udata, ref_addr */
    [0x11] = {1, NUMBER},               [0x12] = {2, NUMBER},       /* ref1, ref2 */
    [0x13] = {4, NUMBER},               [0x14] = {8, NUMBER},       /* ref4, ref8 */
    [0x15] = {UNSIGNED, NUMBER},        [0x17] = {OFFSET, NUMBER},  /* ref_udata, sec_offset */
    [0x18] = {BLOCK, NUMBER},           [0x19] = {NOTHING, NUMBER}, /* exprloc, flag_present */
    [0x1a] = {UNSIGNED, STRING_INDEX},  [0x1b] = {UNSIGNED, ADDRESS_INDEX},
    [0x1c] = {4, NUMBER},               [0x1d] = {OFFSET, NUMBER},  /* ref_sup4, strp_sup */
    [0x1e] = {16, NUMBER},              [0x1f] = {OFFSET, IN_LINE_STR}, /* data16, line_strp */
    [0x20] = {8, NUMBER},               [0x21] = {NOTHING, NUMBER}, /* ref_sig8, implicit_const */
    [0x22] = {UNSIGNED, NUMBER},        [0x23] = {UNSIGNED, NUMBER}, /* loclistx, rnglistx */
    [0x24] = {8, NUMBER},               /* ref_sup8 */
    [0x25] = {1, STRING_INDEX},         [0x26] = {2, STRING_INDEX},
    [0x27] = {3, STRING_INDEX},         [0x28] = {4, STRING_INDEX},
    [0x29] = {1, ADDRESS_INDEX},        [0x2a] = {2, ADDRESS_INDEX},
    [0x2b] = {3, ADDRESS_INDEX},        [0x2c] = {4, ADDRESS_INDEX},
};
/* clang-format on */

static struct form form_of(uint64_t form) {
    if (form == DW_FORM_GNU_addr_index || form == DW_FORM_GNU_str_index)
        return (struct form){UNSIGNED, NUMBER};
    if (form == DW_FORM_GNU_ref_alt || form == DW_FORM_GNU_strp_alt)
        return (struct form){OFFSET, NUMBER};
    return forms[form < COUNT_OF(forms) ? form : 0];
}

struct cursor pm_dwarf_take_unit(struct cursor *all, uint8_t *offset_size) {
    uint32_t length = cursor_u32(all);
    *offset_size = length == UINT32_MAX ? 8 : 4;
    return cursor_take(all, length == UINT32_MAX ? cursor_u64(all) : length);
}

struct dwarf_value pm_dwarf_value(const struct dwarf_unit *unit, struct cursor *at, uint64_t form) {
    struct dwarf_value value = {.form = form == DW_FORM_indirect ? cursor_leb(at, false) : form};
    unsigned layout = form_of(value.form).layout;
    if (value.form == DW_FORM_ref_addr && unit->version == 2)
        layout = 8;
    if (layout == UNKNOWN)
        at->overrun = true;
    else if (layout == OFFSET)
        value.number = cursor_fixed(at, unit->offset_size);
    else if (layout == UNSIGNED || layout == SIGNED)
        value.number = cursor_leb(at, layout == SIGNED);
    else if (layout == STRING)
        value.string = cursor_text(at);
    else if (layout == BLOCK)
        cursor_skip(at, cursor_leb(at, false), 1);
    else if (layout >= BLOCK1)
        cursor_skip(at, cursor_fixed(at, 1 << (layout - BLOCK1)), 1);
    else if (layout <= sizeof value.number)
        value.number = cursor_fixed(at, layout);
    else if (layout != NOTHING)
        cursor_skip(at, layout, 1);
    return value;
}

static uint64_t indexed(const struct dwarf_unit *unit, struct cursor table, uint64_t index,
                        size_t size) {
    cursor_skip(&table, index, size);
    uint64_t value = cursor_fixed(&table, size);
    dwarf_step(unit->dwarf, &table);
    return value;
}

const char *pm_dwarf_string(const struct dwarf_unit *unit, struct dwarf_value value) {
    struct dwarf *dwarf = unit->dwarf;
    enum meaning meaning = form_of(value.form).meaning;
    if (meaning == NUMBER || meaning == ADDRESS_INDEX)
        return value.string;
    if (meaning == STRING_INDEX)
        value.number = indexed(unit, cursor_from(dwarf->str_offsets, unit->str_offsets_base),
                               value.number, unit->offset_size);
    const char *text =
        string_in(meaning == IN_LINE_STR ? dwarf->line_str : dwarf->str, value.number);
    dwarf_check(dwarf, text, -ENOEXEC);
    return text;
}

uint64_t pm_dwarf_indexed_address(const struct dwarf_unit *unit, uint64_t index) {
    return indexed(unit, cursor_from(unit->dwarf->addr, unit->addr_base), index, sizeof(uint64_t));
}

bool pm_dwarf_is_address_index(struct dwarf_value value) {
    return form_of(value.form).meaning == ADDRESS_INDEX;
}
