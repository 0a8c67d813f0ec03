#include <inttypes.h>

#include "perfmap/debug/unwind.h"
#include "profile/check/jitdump_rules.h"
#include "profile/formats/jitdump_unwinding.h"

/* .eh_frame_hdr in the one encoding that unwinders search. The table follows. */
struct eh_frame_hdr {
    uint8_t version;
    uint8_t pointer_encoding;
    uint8_t count_encoding;
    uint8_t table_encoding;
    int32_t eh_frame; /* relative to this member */
    uint32_t count;
};

uint64_t unwind_tables_offset(uint64_t code_size) {
    return align_up(code_size, 8);
}

static bool read_header(struct checker *checker, uint64_t offset, struct eh_frame_hdr *header) {
    return file_window_copy(&checker->window, offset, header, sizeof *header) &&
           header->version == 1 && header->pointer_encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4) &&
           header->count_encoding == DW_EH_PE_udata4 &&
           header->table_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4);
}

bool check_unwind_record(struct checker *checker, const struct jitdump_record *record,
                         bool has_shadow) {
    const struct jitdump_unwinding_info *info = &record->unwinding;
    uint64_t room = record->offset + record->prefix.size - record->rest;
    if (info->size > room || info->header_size > info->size) {
        checker_report(checker, RULE_BAD_RECORD, record->offset,
                       "%" PRIu64 " bytes of unwind tables with a header of %" PRIu64
                       " do not fit in the record's %" PRIu64 " bytes",
                       info->size, info->header_size, room);
        return false;
    }
    if (!info->header_size)
        checker_report(checker, RULE_UNWIND_NO_HEADER, record->offset,
                       "the unwind record's header size is 0");
    /* A header alone is how V8 says "use the frame pointer". */
    if (info->size > info->header_size && info->mapped_size < info->size && !has_shadow)
        checker_report(checker, RULE_UNWIND_UNMAPPED, record->offset,
                       "mapped_size is %" PRIu64 ", and the unwind tables have %" PRIu64 " bytes",
                       info->mapped_size, info->size);
    return true;
}

static void check_has_fde(struct checker *checker, const struct jitdump_record *record) {
    struct jitdump_unwinding *unwinding = jitdump_unwinding_read(&checker->window, record);
    if (!unwinding)
        return;
    if (jitdump_unwinding_is_empty(unwinding))
        checker_report(checker, RULE_UNWIND_NO_FDE, record->offset,
                       ".eh_frame holds no FDE that can be read with its CIE");
    jitdump_unwinding_free(unwinding);
}

void check_unwind_against_load(struct checker *checker, const struct jitdump_record *record,
                               const struct jitdump_load *load) {
    const struct jitdump_unwinding_info *info = &record->unwinding;
    int64_t frames_size = (int64_t)(info->size - info->header_size);
    struct eh_frame_hdr header;
    if (!frames_size || info->header_size < sizeof header)
        return;
    if (!read_header(checker, record->rest + frames_size, &header)) {
        checker_report(checker, RULE_UNWIND_ORDER, record->offset, "%s",
                       read_header(checker, record->rest, &header)
                           ? "the unwind tables begin with .eh_frame_hdr"
                           : "the unwind tables do not end in a searchable .eh_frame_hdr");
        return;
    }
    int64_t frames = header.eh_frame + (int64_t)offsetof(struct eh_frame_hdr, eh_frame);
    if (frames != -frames_size) {
        checker_report(checker, RULE_UNWIND_POINTERS, record->offset,
                       ".eh_frame_hdr puts .eh_frame at %" PRId64 " from itself, not at %" PRId64,
                       frames, -frames_size);
        return;
    }
    check_has_fde(checker, record);
    struct eh_table_row first;
    if (!header.count || info->header_size < sizeof header + sizeof first ||
        !file_window_copy(&checker->window, record->rest + frames_size + sizeof header, &first,
                          sizeof first))
        return;
    int64_t start = first.code + frames_size + (int64_t)unwind_tables_offset(load->size);
    if (start < 0 || start >= (int64_t)load->size)
        checker_report(checker, RULE_UNWIND_POINTERS, record->offset,
                       "the search table's first function is at %" PRId64
                       " from the code, which has %" PRIu64 " bytes",
                       start, load->size);
}
