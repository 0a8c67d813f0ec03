/* One function's unwind information, free of any address, and the .eh_frame forms made from it. */
#pragma once

#include <stubscope/journal.h>
#include <stubscope/perfmap.h>

#include "perfmap/base/buffer.h"
#include "perfmap/debug/unwind_rules.h"

enum pointer_encoding {
    DW_EH_PE_absptr = 0x00,
    DW_EH_PE_uleb128 = 0x01,
    DW_EH_PE_udata2 = 0x02,
    DW_EH_PE_udata4 = 0x03,
    DW_EH_PE_udata8 = 0x04,
    DW_EH_PE_sleb128 = 0x09,
    DW_EH_PE_sdata2 = 0x0a,
    DW_EH_PE_sdata4 = 0x0b,
    DW_EH_PE_sdata8 = 0x0c,
    DW_EH_PE_pcrel = 0x10,
    DW_EH_PE_textrel = 0x20,
    DW_EH_PE_datarel = 0x30,
    DW_EH_PE_indirect = 0x80,
    DW_EH_PE_omit = 0xff,
};

struct unwind {
    struct unwind_rules rules; /* its instructions lie in `loaded` */
    size_t file_size;          /* of what pm_unwind_add_relative writes */
    bool registered;
    struct llvm_frame *llvm_frame;
    struct nongnu_frame *nongnu_frame;
    /* For unwinders in this process: a CIE, an FDE and a zero word, with absolute pointers. */
    size_t fde_offset;
    size_t loaded_size;
    _Alignas(8) uint8_t loaded[];
};

enum {
    EH_FRAME_HDR_SIZE = 12,
    REGISTER_LIMIT = 128,
    UNWIND_MAX = 1 << 20, /* bytes for one function */
};

/* A row of .eh_frame_hdr's search table. Both count from that section's start. */
struct eh_table_row {
    int32_t code;
    int32_t fde;
};

/* Leaves *out alone if the details hold no unwind information. */
int pm_unwind_new(const struct perfmap_details *details, uintptr_t code, size_t code_size,
                  struct unwind **out);
int pm_unwind_from_rules(const struct unwind_rules *rules, struct unwind **out);
void pm_unwind_free(struct unwind *unwind);
/* Takes the only FDE, or that which starts at `code`, or with 0 the longest. The rules point into
 * `bytes`. */
int pm_eh_frame_parse(const uint8_t *bytes, size_t size, uintptr_t code, struct unwind_rules *out);

/* A walk over the FDEs of a whole .eh_frame, whose first byte lies at `address`. */
struct eh_frame_walk {
    const uint8_t *bytes;
    size_t size;
    uint64_t address;
    bool is_debug_frame;
    bool is_damaged; /* it has passed over something, or ended early */
    size_t next;
};

struct eh_function {
    uint64_t start;
    uint64_t size;
    struct unwind_rules rules; /* they point into the walk's bytes */
};

/* Passes over what it cannot read. False at the end. */
bool pm_eh_frame_next(struct eh_frame_walk *walk, struct eh_function *out);

/* Makes `loaded` describe this range. */
void pm_unwind_place(struct unwind *unwind, uintptr_t start, size_t size);
/* Adds a CIE and an FDE for code that lies `distance` bytes after the CIE (so before it, if
 * negative). Returns the FDE's offset from the CIE. */
size_t pm_unwind_add_relative(struct buffer *out, const struct unwind_rules *rules,
                              int64_t distance, size_t code_size);
/* The same for code at `start`, wherever they lie. */
size_t pm_unwind_add_absolute(struct buffer *out, const struct unwind_rules *rules, uintptr_t start,
                              size_t code_size);
void pm_unwind_add_table_header(struct buffer *out, int64_t eh_frame_distance, uint32_t rows);

/* False for rules that a journal cannot hold, which no compiler writes. */
static inline bool unwind_journal_rules(const struct unwind_rules *rules,
                                        struct perfmap_journal_rules *out) {
    *out = (struct perfmap_journal_rules){.initial_size = (uint32_t)rules->initial_size,
                                          .program_size = (uint32_t)rules->program_size,
                                          .code_alignment = (uint16_t)rules->code_alignment,
                                          .data_alignment = (int16_t)rules->data_alignment,
                                          .return_register = rules->return_register,
                                          .is_signal_frame = rules->signal_frame};
    return out->code_alignment == rules->code_alignment &&
           out->data_alignment == rules->data_alignment &&
           rules->initial_size + rules->program_size <= UNWIND_MAX;
}

/* What a jitdump holds: .eh_frame with its zero word, then .eh_frame_hdr with one row. */
static inline size_t unwind_jitdump_size(const struct unwind *unwind) {
    return unwind->file_size + sizeof(uint32_t) + EH_FRAME_HDR_SIZE + sizeof(struct eh_table_row);
}

/* perf rounds the code's size up to 8 before it adds the unwind information. */
static inline size_t unwind_gap(const struct unwind *unwind) {
    return unwind ? unwind_jitdump_size(unwind) + 7 : 0;
}
