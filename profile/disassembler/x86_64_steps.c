#include <Zydis/Zydis.h>
#include <glib.h>

#include "profile/disassembler/disassembler.h"

/* Whether the next instruction is reached from this one, as far as this one shows. Padding precedes
 * an entry or a loop, and a call returns from elsewhere. */
static bool leads_on(const ZydisDecodedInstruction *instruction) {
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_RET:
    case ZYDIS_CATEGORY_UNCOND_BR:
    case ZYDIS_CATEGORY_INTERRUPT:
    case ZYDIS_CATEGORY_SYSTEM:
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
        return false;
    default:
        return instruction->mnemonic != ZYDIS_MNEMONIC_UD2;
    }
}

uint8_t *find_steps_back(const uint8_t *code, size_t size) {
    uint8_t *steps = g_malloc0(size + 1);
    g_autofree bool *is_target = g_new0(bool, size);
    bool jumps_anywhere = false;
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    for (size_t at = 0; at < size;) {
        ZydisDecodedInstruction each;
        if (!ZYAN_SUCCESS(
                ZydisDecoderDecodeInstruction(&decoder, NULL, code + at, size - at, &each))) {
            at++;
            continue;
        }
        /* A repeated string instruction is interrupted midway, and so has its own samples. */
        if (each.meta.category == ZYDIS_CATEGORY_STRINGOP)
            steps[at] = 0;
        at += each.length;
        bool is_direct = each.raw.imm[0].is_relative;
        size_t target = at + (size_t)each.raw.imm[0].value.s;
        if (is_direct && target < size)
            is_target[target] = true;
        jumps_anywhere |= each.meta.category == ZYDIS_CATEGORY_UNCOND_BR && !is_direct;
        /* A branch to other code may be a JVM's check of the receiver, which an entry follows. */
        if (leads_on(&each) && (!is_direct || target < size))
            steps[at] = each.length;
    }
    for (size_t at = 0; at < size; at++)
        if (steps[at])
            steps[at] = is_target[at] ? 0 : steps[at] | (jumps_anywhere ? STEP_BACK_IN_DOUBT : 0);
    return steps;
}
