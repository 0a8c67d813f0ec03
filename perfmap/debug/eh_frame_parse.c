/* Reads the .eh_frame of a caller, an object or a jitdump, and an object's .debug_frame. */
#include <errno.h>

#include "perfmap/debug/dwarf_cursor.h"
#include "perfmap/debug/unwind.h"

struct augmentation {
    bool has_data;
    uint8_t code_encoding;
    uint8_t lsda_encoding;
    uintptr_t shift; /* from where the bytes are read to where they count as lying */
};

/* A CIE or an FDE, after its length. */
static struct cursor take_entry(struct cursor *cursor) {
    return cursor_take(cursor, cursor_fixed(cursor, 4));
}

static uintptr_t read_pointer(struct cursor *cursor, uint8_t encoding, uintptr_t shift) {
    uintptr_t place = (uintptr_t)cursor->at + shift;
    uint64_t value = cursor_encoded(cursor, encoding);
    uint8_t base = encoding & 0x70;
    cursor->overrun |= base != DW_EH_PE_absptr && base != DW_EH_PE_pcrel;
    return value && base == DW_EH_PE_pcrel ? place + value : value;
}

static bool read_augmentation(struct cursor *data, const char *letters,
                              struct augmentation *augmentation, struct unwind_rules *rules) {
    for (; *letters; letters++) {
        if (*letters == 'R') {
            augmentation->code_encoding = cursor_u8(data);
        } else if (*letters == 'L') {
            augmentation->lsda_encoding = cursor_u8(data);
        } else if (*letters == 'P') {
            uint8_t encoding = cursor_u8(data);
            rules->personality = read_pointer(data, encoding, augmentation->shift);
            rules->personality_encoding = encoding & DW_EH_PE_indirect;
        } else if (*letters == 'S') {
            rules->signal_frame = true;
        } else {
            return false;
        }
    }
    return !data->overrun;
}

static bool read_cie(struct cursor cie, struct augmentation *augmentation,
                     struct unwind_rules *rules) {
    uint8_t version = cursor_u8(&cie);
    /* Any number of FDEs may read it, so its letters have a limit. */
    const char *letters =
        cursor_string(&cie, cie.left ? strnlen((const char *)cie.at, smaller(cie.left, 8)) + 1 : 1);
    if (cie.overrun || (version != 1 && version != 3 && version != 4))
        return false;
    cursor_skip(&cie, version == 4, 2); /* the sizes of an address and a segment */
    rules->code_alignment = cursor_leb(&cie, false);
    rules->data_alignment = (int64_t)cursor_leb(&cie, true);
    uint64_t return_register = version == 1 ? cursor_u8(&cie) : cursor_leb(&cie, false);
    rules->return_register = (uint8_t)return_register;
    augmentation->has_data = letters[0] == 'z';
    if (augmentation->has_data) {
        struct cursor data = cursor_take(&cie, cursor_leb(&cie, false));
        if (!read_augmentation(&data, letters + 1, augmentation, rules))
            return false;
    }
    rules->initial = cie.at;
    rules->initial_size = cie.left;
    return !cie.overrun && return_register <= UINT8_MAX && (augmentation->has_data || !letters[0]);
}

static bool read_fde(struct cursor fde, const struct augmentation *augmentation,
                     struct eh_function *function) {
    struct unwind_rules *rules = &function->rules;
    function->start = cursor_encoded(&fde, augmentation->code_encoding);
    function->size = cursor_encoded(&fde, augmentation->code_encoding);
    struct cursor data = cursor_take(&fde, augmentation->has_data ? cursor_leb(&fde, false) : 0);
    if (augmentation->lsda_encoding != DW_EH_PE_omit) {
        rules->lsda = read_pointer(&data, augmentation->lsda_encoding, augmentation->shift);
        rules->lsda_encoding = augmentation->lsda_encoding & DW_EH_PE_indirect;
    }
    rules->program = fde.at;
    rules->program_size = fde.left;
    return !data.overrun;
}

static size_t rules_size(const struct unwind_rules *rules) {
    return align_up(rules->initial_size + 1, 8) + align_up(rules->program_size + 1, 8);
}

static struct cursor entry_at(const struct eh_frame_walk *walk, size_t offset) {
    struct cursor rest = {walk->bytes, walk->size, false};
    cursor_skip(&rest, offset, 1);
    return rest.left ? take_entry(&rest) : rest;
}

bool pm_eh_frame_next(struct eh_frame_walk *walk, struct eh_function *out) {
    const uint32_t cie_id = walk->is_debug_frame ? UINT32_MAX : 0;
    struct cursor fde;
    while ((fde = entry_at(walk, walk->next)).left) {
        size_t id_at = walk->next + sizeof(uint32_t);
        walk->next = id_at + fde.left;
        uint32_t id = cursor_u32(&fde);
        if (id == cie_id)
            continue;
        struct cursor cie = entry_at(walk, walk->is_debug_frame ? id : id_at - id);
        struct augmentation augmentation = {.lsda_encoding = DW_EH_PE_omit,
                                            .shift = walk->address - (uintptr_t)walk->bytes};
        *out = (struct eh_function){0};
        if (cursor_u32(&cie) != cie_id || !read_cie(cie, &augmentation, &out->rules) ||
            !read_fde(fde, &augmentation, out)) {
            walk->is_damaged = true;
            continue;
        }
        if (augmentation.code_encoding & DW_EH_PE_pcrel)
            out->start += walk->address + id_at + sizeof id;
        return true;
    }
    walk->is_damaged |= fde.overrun;
    return false;
}

int pm_eh_frame_parse(const uint8_t *bytes, size_t size, uintptr_t code, struct unwind_rules *out) {
    struct eh_frame_walk walk = {.bytes = bytes, .size = size, .address = (uintptr_t)bytes};
    size_t count = 0;
    bool found = false;
    for (struct eh_function function; pm_eh_frame_next(&walk, &function); count++) {
        bool matches = code && function.start == code;
        if (!count || matches || (!code && rules_size(&function.rules) > rules_size(out)))
            *out = function.rules;
        found |= matches;
    }
    return !walk.is_damaged && count && (count == 1 || found || !code) ? 0 : -EINVAL;
}
