#include <Zydis/Zydis.h>
#include <glib.h>

#include "base/hash.h"
#include "profile/disassembler/disassembler.h"

#define FORM_BITS 13
#define HEAD_MAX 7

/* What all instructions have in common that begin with the same head, which is all but their
 * displacement and their immediates. A program has few, and decoding is slow. */
struct form {
    uint64_t head; /* a 1, and then its bytes */
    uint8_t length;
    uint8_t distance_size; /* of a direct branch, which ends in the distance */
    bool leads_on;
    bool jumps_anywhere;
    bool is_string;
};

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

/* Its length is 0 if the bytes are no instruction. */
static struct form form_at(const ZydisDecoder *decoder, const uint8_t *code, size_t size) {
    static struct form known[1 << FORM_BITS];
    uint64_t head = 1;
    for (size_t i = 0; i < MIN(size, HEAD_MAX); i++) {
        head = head << 8 | code[i];
        const struct form *form = &known[hash_slot(head, FORM_BITS)];
        if (form->head == head && form->length <= size)
            return *form;
    }
    ZydisDecodedInstruction each;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(decoder, NULL, code, size, &each)))
        return (struct form){0};
    bool is_direct = each.raw.imm[0].is_relative;
    struct form form = {1,
                        each.length,
                        is_direct ? each.raw.imm[0].size / 8 : 0,
                        leads_on(&each),
                        each.meta.category == ZYDIS_CATEGORY_UNCOND_BR && !is_direct,
                        each.meta.category == ZYDIS_CATEGORY_STRINGOP};
    size_t head_size = each.raw.disp.offset ?: each.raw.imm[0].offset ?: each.length;
    for (size_t i = 0; i < head_size; i++)
        form.head = form.head << 8 | code[i];
    /* 3DNow! has its opcode last. */
    if (head_size <= HEAD_MAX && each.encoding != ZYDIS_INSTRUCTION_ENCODING_3DNOW)
        known[hash_slot(form.head, FORM_BITS)] = form;
    return form;
}

static size_t distance_before(const uint8_t *end, unsigned size) {
    size_t distance = size ? -(size_t)(end[-1] >> 7) : 0;
    while (size--)
        distance = distance << 8 | *--end;
    return distance;
}

uint8_t *find_steps_back(const uint8_t *code, size_t size) {
    uint8_t *steps = g_malloc0(size + 1);
    g_autofree bool *is_target = g_new0(bool, size);
    bool jumps_anywhere = false;
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    for (size_t at = 0; at < size;) {
        struct form form = form_at(&decoder, code + at, size - at);
        /* A repeated string instruction is interrupted midway, and so has its own samples. */
        if (form.is_string)
            steps[at] = 0;
        at += form.length ?: 1;
        size_t target = at + distance_before(code + at, form.distance_size);
        if (form.distance_size && target < size)
            is_target[target] = true;
        jumps_anywhere |= form.jumps_anywhere;
        /* A branch to other code may be a JVM's check of the receiver, which an entry follows. */
        if (form.leads_on && (!form.distance_size || target < size))
            steps[at] = form.length;
    }
    for (size_t at = 0; at < size; at++)
        if (steps[at])
            steps[at] = is_target[at] ? 0 : steps[at] | (jumps_anywhere ? STEP_BACK_IN_DOUBT : 0);
    return steps;
}
