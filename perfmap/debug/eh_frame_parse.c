/* Reads .eh_frame: a caller's, which must hold one CIE and then one FDE, or a jitdump's. */
#include <errno.h>

#include "perfmap/debug/dwarf_cursor.h"
#include "perfmap/debug/unwind.h"

struct augmentation {
    bool has_data;
    uint8_t code_encoding;
    uint8_t lsda_encoding;
};

static struct cursor take(struct cursor *cursor, uint64_t size) {
    const uint8_t *start = cursor->at;
    size_t taken = cursor_skip(cursor, size, 1) ? size : 0;
    return (struct cursor){start, taken, cursor->overrun};
}

/* A CIE or an FDE, after its length. */
static struct cursor take_entry(struct cursor *cursor) {
    return take(cursor, cursor_fixed(cursor, 4));
}

static uintptr_t read_pointer(struct cursor *cursor, uint8_t encoding) {
    uintptr_t place = (uintptr_t)cursor->at;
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
            rules->personality = read_pointer(data, encoding);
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
    uint64_t id = cursor_fixed(&cie, 4);
    uint8_t version = cursor_u8(&cie);
    const char *letters = cursor_string(&cie, strnlen((const char *)cie.at, cie.left) + 1);
    if (cie.overrun || id != 0 || (version != 1 && version != 3))
        return false;
    rules->code_alignment = cursor_leb(&cie, false);
    rules->data_alignment = (int64_t)cursor_leb(&cie, true);
    uint64_t return_register = version == 1 ? cursor_u8(&cie) : cursor_leb(&cie, false);
    rules->return_register = (uint8_t)return_register;
    augmentation->has_data = letters[0] == 'z';
    if (augmentation->has_data) {
        struct cursor data = take(&cie, cursor_leb(&cie, false));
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
    if (cursor_fixed(&fde, 4) == 0)
        return false;
    function->start = cursor_encoded(&fde, augmentation->code_encoding);
    function->size = cursor_encoded(&fde, augmentation->code_encoding);
    struct cursor data = take(&fde, augmentation->has_data ? cursor_leb(&fde, false) : 0);
    if (augmentation->lsda_encoding != DW_EH_PE_omit) {
        rules->lsda = read_pointer(&data, augmentation->lsda_encoding);
        rules->lsda_encoding = augmentation->lsda_encoding & DW_EH_PE_indirect;
    }
    rules->program = fde.at;
    rules->program_size = fde.left;
    return !data.overrun;
}

int pm_eh_frame_parse(const uint8_t *bytes, size_t size, struct unwind_rules *out) {
    struct cursor all = {bytes, size, false};
    struct augmentation augmentation = {.lsda_encoding = DW_EH_PE_omit};
    struct eh_function function = {0};
    if (!read_cie(take_entry(&all), &augmentation, &function.rules) ||
        !read_fde(take_entry(&all), &augmentation, &function))
        return -EINVAL;
    *out = function.rules;
    bool has_more = cursor_fixed(&all, 4) != 0;
    return has_more ? -EINVAL : 0;
}

static struct cursor entry_at(const struct eh_frame_walk *walk, size_t offset) {
    return take_entry(&(struct cursor){walk->bytes + offset, walk->size - offset, false});
}

bool pm_eh_frame_next(struct eh_frame_walk *walk, struct eh_function *out) {
    for (struct cursor fde; (fde = entry_at(walk, walk->next)).left;) {
        size_t id_at = walk->next + sizeof(uint32_t);
        walk->next = id_at + fde.left;
        struct cursor id = fde;
        uint32_t cie_distance = cursor_u32(&id);
        struct augmentation augmentation = {.lsda_encoding = DW_EH_PE_omit};
        *out = (struct eh_function){0};
        if (!cie_distance || cie_distance > id_at ||
            !read_cie(entry_at(walk, id_at - cie_distance), &augmentation, &out->rules) ||
            !read_fde(fde, &augmentation, out))
            continue;
        if (augmentation.code_encoding & DW_EH_PE_pcrel)
            out->start += walk->address + id_at + sizeof cie_distance;
        return true;
    }
    return false;
}
