#include "profile/formats/stored_rules.h"

void stored_rules_append(GByteArray *detail, const struct unwind_rules *rules) {
    struct perfmap_journal_rules head;
    if (!unwind_journal_rules(rules, &head))
        return;
    g_byte_array_append(detail, (const uint8_t *)&head, sizeof head);
    g_byte_array_append(detail, rules->initial, head.initial_size);
    g_byte_array_append(detail, rules->program, head.program_size);
}

bool stored_rules_read(struct cursor bytes, struct unwind_rules *rules) {
    struct perfmap_journal_rules head;
    cursor_copy(&bytes, &head, sizeof head);
    *rules = (struct unwind_rules){.code_alignment = head.code_alignment,
                                   .data_alignment = head.data_alignment,
                                   .return_register = head.return_register,
                                   .signal_frame = head.is_signal_frame,
                                   .initial_size = head.initial_size,
                                   .program_size = head.program_size};
    rules->initial = cursor_skip(&bytes, head.initial_size, 1);
    rules->program = cursor_skip(&bytes, head.program_size, 1);
    return !bytes.overrun;
}
