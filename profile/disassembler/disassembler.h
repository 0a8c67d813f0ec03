/* Machine code as text. PROCESSOR.c has the decoder. */
#pragma once

#include <stdbool.h>
#include <stubscope/stubgen.h>

/* A stub_decoder for this machine's processor: stub_print(stub, disassemble, stdout). */
struct stub_instruction disassemble(const struct stub_descriptor *stub, size_t offset);

/* Its length alone, which is quicker. */
size_t instruction_size(const uint8_t *bytes, size_t size);

/* Whether a direct jump in the code leads to its first instruction. A call is no jump. */
bool jumps_to_start(const uint8_t *code, size_t size);

/* The instruction before may not be the one that ran: the code has a jump to an unknown place. */
#define STEP_BACK_IN_DOUBT 0x80

/* A timer's interrupt waits for the instruction that stalls, and so reports the next one. For each
 * offset, this gives the size of the instruction that must have run just before, or 0. For g_free;
 * NULL on a processor that is not known to behave so. Not thread-safe. */
uint8_t *find_steps_back(const uint8_t *code, size_t size);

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
