/* Machine code as text. PROCESSOR.c has the decoder; cli/disassembler.cmake picks it. */
#pragma once

#include <stubscope/stubgen.h>

/* A stub_decoder for this machine's processor: stub_print(stub, disassemble, stdout). */
struct stub_instruction disassemble(const struct stub_descriptor *stub, size_t offset);

/* For the decoders: appends " <label>" where the stub has one at a branch's target. */
static inline void name_branch_target(struct stub_instruction *branch,
                                      const struct stub_descriptor *stub, uintptr_t target) {
    for (size_t i = stub->note_count; i-- > 0;) {
        const struct stub_note *note = &stub->notes[i];
        if (note->kind == STUB_NOTE_LABEL && stub->begin + note->offset == target) {
            size_t length = strlen(branch->text);
            snprintf(branch->text + length, sizeof branch->text - length, " <%s>", note->text);
            return;
        }
    }
}
