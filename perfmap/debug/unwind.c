#include "perfmap/debug/unwind.h"

#include <stdlib.h>

#include "perfmap/base/machine.h"
#include "perfmap/base/sized.h"

enum {
    DW_CFA_advance_loc1 = 0x02,
    DW_CFA_advance_loc2 = 0x03,
    DW_CFA_advance_loc4 = 0x04,
    DW_CFA_restore_extended = 0x06,
    DW_CFA_undefined = 0x07,
    DW_CFA_register = 0x09,
    DW_CFA_def_cfa = 0x0c,
    DW_CFA_def_cfa_expression = 0x0f,
    DW_CFA_offset_extended_sf = 0x11,
    DW_CFA_advance_loc = 0x40,
    DW_CFA_offset = 0x80,
    DW_OP_deref = 0x06,
    DW_OP_plus_uconst = 0x23,
    DW_OP_bregx = 0x92,
    INLINE_OPERAND_LIMIT = 0x40,
    DATA_ALIGNMENT = -8,
};

/* clang-format off */
static const uint8_t entry_frame[] = {
    DW_CFA_def_cfa, PERFMAP_REG_SP, ENTRY_FRAME_SIZE,
#if ENTRY_FRAME_SIZE
    DW_CFA_offset | PERFMAP_REG_RETURN, 1,
#endif
};
/* clang-format on */

static int add_indirect(struct buffer *out, const struct perfmap_frame_step *address,
                        int32_t addend) {
    if (!address || addend < 0)
        return -EINVAL;
    SCOPED_BUFFER expression = {0};
    buffer_u8(&expression, DW_OP_bregx);
    pm_buffer_uleb(&expression, address->reg);
    pm_buffer_sleb(&expression, address->value);
    buffer_add(&expression, (uint8_t[]){DW_OP_deref, DW_OP_plus_uconst}, 2);
    pm_buffer_uleb(&expression, (uint32_t)addend);
    if (expression.failed)
        return -ENOMEM;
    buffer_u8(out, DW_CFA_def_cfa_expression);
    pm_buffer_uleb(out, expression.size);
    buffer_add(out, expression.bytes, expression.size);
    return 0;
}

static int add_rule(struct buffer *out, const struct perfmap_frame_step *step,
                    const struct perfmap_frame_step *last_address) {
    if (step->reg >= REGISTER_LIMIT)
        return -EINVAL;
    switch (step->rule) {
    case PERFMAP_FRAME_ADDRESS:
        buffer_u8(out, DW_CFA_def_cfa);
        pm_buffer_uleb(out, step->reg);
        pm_buffer_uleb(out, (uint32_t)step->value);
        return step->value < 0 ? -EINVAL : 0;
    case PERFMAP_FRAME_SAVED:
        buffer_u8(out, DW_CFA_offset_extended_sf);
        pm_buffer_uleb(out, step->reg);
        pm_buffer_sleb(out, step->value / DATA_ALIGNMENT);
        return step->value % DATA_ALIGNMENT ? -EINVAL : 0;
    case PERFMAP_FRAME_RESTORED:
        if (ENTRY_FRAME_SIZE && step->reg == PERFMAP_REG_RETURN) {
            /* libgcc reads "restore" as "not saved", whatever the CIE says. */
            buffer_add(out, (uint8_t[]){DW_CFA_offset | PERFMAP_REG_RETURN, 1}, 2);
        } else {
            buffer_u8(out, DW_CFA_restore_extended);
            pm_buffer_uleb(out, step->reg);
        }
        return 0;
    case PERFMAP_FRAME_MOVED:
        buffer_u8(out, DW_CFA_register);
        pm_buffer_uleb(out, step->reg);
        pm_buffer_uleb(out, (uint32_t)step->value);
        return (uint32_t)step->value >= REGISTER_LIMIT ? -EINVAL : 0;
    case PERFMAP_FRAME_LOST:
        buffer_u8(out, DW_CFA_undefined);
        pm_buffer_uleb(out, step->reg);
        return 0;
    case PERFMAP_FRAME_INDIRECT:
        return add_indirect(out, last_address, step->value);
    }
    return -EINVAL;
}

static void add_advance(struct buffer *out, uint32_t bytes) {
    if (bytes > UINT16_MAX) {
        buffer_u8(out, DW_CFA_advance_loc4);
        buffer_u32(out, bytes);
    } else if (bytes > UINT8_MAX) {
        buffer_u8(out, DW_CFA_advance_loc2);
        buffer_u16(out, (uint16_t)bytes);
    } else if (bytes >= INLINE_OPERAND_LIMIT) {
        buffer_add(out, (uint8_t[]){DW_CFA_advance_loc1, (uint8_t)bytes}, 2);
    } else if (bytes) {
        buffer_u8(out, (uint8_t)(DW_CFA_advance_loc | bytes));
    }
}

static int compile_steps(const struct perfmap_details *details, size_t code_size,
                         struct buffer *program, struct unwind_rules *out) {
    if (details->frame_step_count > UNWIND_MAX)
        return -E2BIG;
    uint32_t offset = 0;
    const struct perfmap_frame_step *last_address = NULL;
    for (size_t i = 0; i < details->frame_step_count; i++) {
        const struct perfmap_frame_step *step = &details->frame[i];
        if (step->offset < offset || step->offset > code_size)
            return -EINVAL;
        add_advance(program, step->offset - offset);
        offset = step->offset;
        if (step->rule == PERFMAP_FRAME_ADDRESS)
            last_address = step;
        int error = add_rule(program, step, last_address);
        if (error)
            return error;
    }
    *out = (struct unwind_rules){
        .code_alignment = 1,
        .data_alignment = DATA_ALIGNMENT,
        .return_register = PERFMAP_REG_RETURN,
        .initial = entry_frame,
        .initial_size = sizeof entry_frame,
        .program = program->bytes,
        .program_size = program->size,
    };
    return program->failed ? -ENOMEM : 0;
}

/* Returns where the instructions went. Zero padding reads as DW_CFA_nop. */
static size_t end_entry(struct buffer *out, size_t start, const uint8_t *program, size_t size) {
    size_t program_at = out->size;
    buffer_add(out, program, size);
    buffer_pad(out, start);
    buffer_patch_u32(out, start, out->size - start - sizeof(uint32_t));
    return program_at;
}

static void begin_cie(struct buffer *out, const struct unwind_rules *rules, const char *letters) {
    buffer_u64(out, 0); /* length, and the id of a CIE */
    buffer_u8(out, 1);  /* version */
    buffer_add(out, letters, strlen(letters));
    buffer_string(out, rules->signal_frame ? "S" : "");
    pm_buffer_uleb(out, rules->code_alignment);
    pm_buffer_sleb(out, rules->data_alignment);
    buffer_u8(out, rules->return_register);
}

static size_t begin_fde(struct buffer *out, size_t cie) {
    size_t fde = out->size;
    buffer_u32(out, 0);
    buffer_u32(out, (uint32_t)(out->size - cie));
    return fde;
}

/* Profilers run no personality routine, so files go without. */
static void add_file_cie(struct buffer *out, const struct unwind_rules *rules, uint8_t encoding) {
    size_t cie = out->size;
    begin_cie(out, rules, "zR");
    buffer_add(out, (uint8_t[]){1, encoding}, 2);
    end_entry(out, cie, rules->initial, rules->initial_size);
}

size_t pm_unwind_add_relative(struct buffer *out, const struct unwind_rules *rules,
                              int64_t distance, size_t code_size) {
    size_t cie = out->size;
    add_file_cie(out, rules, DW_EH_PE_pcrel | DW_EH_PE_sdata4);
    size_t fde = begin_fde(out, cie);
    buffer_u32(out, (uint32_t)(distance - (int64_t)(out->size - cie)));
    buffer_u32(out, (uint32_t)code_size);
    buffer_u8(out, 0);
    end_entry(out, fde, rules->program, rules->program_size);
    return fde - cie;
}

size_t pm_unwind_add_absolute(struct buffer *out, const struct unwind_rules *rules, uintptr_t start,
                              size_t code_size) {
    size_t cie = out->size;
    add_file_cie(out, rules, DW_EH_PE_absptr);
    size_t fde = begin_fde(out, cie);
    buffer_u64(out, start);
    buffer_u64(out, code_size);
    buffer_u8(out, 0);
    end_entry(out, fde, rules->program, rules->program_size);
    return fde - cie;
}

void pm_unwind_add_table_header(struct buffer *out, int64_t eh_frame_distance, uint32_t rows) {
    const uint8_t version_and_encodings[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                             DW_EH_PE_datarel | DW_EH_PE_sdata4};
    buffer_add(out, version_and_encodings, sizeof version_and_encodings);
    buffer_u32(out, (uint32_t)(eh_frame_distance - (int64_t)sizeof version_and_encodings));
    buffer_u32(out, rows);
}

int pm_unwind_from_rules(const struct unwind_rules *rules, struct unwind **out) {
    SCOPED_BUFFER bytes = {0};
    pm_unwind_add_relative(&bytes, rules, 0, 0);
    size_t file_size = bytes.size;
    if (file_size > UNWIND_MAX)
        return -E2BIG;

    bytes.size = 0;
    begin_cie(&bytes, rules, rules->personality ? "zPLR" : "zR");
    buffer_u8(&bytes, rules->personality ? 3 + sizeof(uint64_t) : 1);
    if (rules->personality) {
        buffer_u8(&bytes, rules->personality_encoding);
        buffer_u64(&bytes, rules->personality);
        buffer_u8(&bytes, rules->lsda_encoding);
    }
    buffer_u8(&bytes, DW_EH_PE_absptr);
    size_t initial_at = end_entry(&bytes, 0, rules->initial, rules->initial_size);
    size_t fde = begin_fde(&bytes, 0);
    buffer_add(&bytes, (uint64_t[2]){0}, 2 * sizeof(uint64_t)); /* for pm_unwind_place */
    buffer_u8(&bytes, rules->personality ? sizeof(uint64_t) : 0);
    if (rules->personality)
        buffer_u64(&bytes, rules->lsda);
    size_t program_at = end_entry(&bytes, fde, rules->program, rules->program_size);
    buffer_u32(&bytes, 0);

    struct unwind *unwind = bytes.failed ? NULL : malloc(sizeof *unwind + bytes.size);
    if (!unwind)
        return -ENOMEM;
    *unwind = (struct unwind){
        .rules = *rules, .file_size = file_size, .fde_offset = fde, .loaded_size = bytes.size};
    memcpy(unwind->loaded, bytes.bytes, bytes.size);
    unwind->rules.initial = unwind->loaded + initial_at;
    unwind->rules.program = unwind->loaded + program_at;
    *out = unwind;
    return 0;
}

int pm_unwind_new(const struct perfmap_details *details, uintptr_t code, size_t code_size,
                  struct unwind **out) {
    if ((details->frame && details->eh_frame) || (details->frame_step_count && !details->frame) ||
        (details->eh_frame_size && !details->eh_frame))
        return -EINVAL;
    if (!details->frame && !details->eh_frame)
        return 0;
    SCOPED_BUFFER program = {0};
    struct unwind_rules rules;
    int error = details->frame
                    ? compile_steps(details, code_size, &program, &rules)
                    : pm_eh_frame_parse(details->eh_frame, details->eh_frame_size, code, &rules);
    return error ? error : pm_unwind_from_rules(&rules, out);
}

/* If deregistration failed, an unwinder still points to it, so it is leaked. */
void pm_unwind_free(struct unwind *unwind) {
    if (unwind && !unwind->registered)
        free(unwind);
}

void pm_unwind_place(struct unwind *unwind, uintptr_t start, size_t size) {
    const uint64_t range[] = {start, size};
    memcpy(unwind->loaded + unwind->fde_offset + 2 * sizeof(uint32_t), range, sizeof range);
}

size_t perfmap_unwind_gap(const struct perfmap_details *given) {
    struct perfmap_details details;
    struct unwind *unwind = NULL;
    if (given && read_sized(&details, sizeof details, &given->size) == 0)
        pm_unwind_new(&details, 0, PERFMAP_CODE_MAX, &unwind);
    size_t gap = unwind_gap(unwind);
    pm_unwind_free(unwind);
    return gap;
}
