#include "classfile/bytecodes.h"

#define NEEDS_OBJECTS "objects"
#define NEEDS_ARRAYS "arrays of objects or of arrays"
#define NEEDS_HANDLERS "exception handlers"
#define NEEDS_THREADS "threads"
#define RUNS(word, bytes, class, state_in, state_out, stack_effect) \
    {#word, "wide_" #word, stack_effect, NULL, bytes, KIND_##class, state_in, state_out},
#define LACKS(word, bytes, feature) {.name = #word, .needs = NEEDS_##feature, .length = (bytes)},

const struct bytecode classfile_bytecodes[OPCODE_COUNT] = {BYTECODES(RUNS, LACKS)};

static const char truncated[] = "the code ends inside the instruction";

static int32_t switch_word(const struct instruction *instruction, uint32_t which) {
    return (int32_t)big_endian_32(instruction->operands + 4 * (size_t)which);
}

/* tableswitch: default, low, high, offsets. lookupswitch: default, count, (key, offset) pairs. */
static const char *decode_switch(const uint8_t *code, uint32_t size, struct instruction *out) {
    bool is_table = out->opcode == BC_tableswitch;
    uint32_t words_begin = (out->offset + 4) & ~3U;
    int64_t cases_begin = words_begin + (is_table ? 12 : 8);
    if (cases_begin > size)
        return truncated;
    out->operands = code + words_begin;
    int64_t cases = switch_word(out, 1);
    if (is_table)
        cases = switch_word(out, 2) - cases + 1;
    if (cases < (is_table ? 1 : 0))
        return "the switch has a negative range";
    int64_t end = cases_begin + cases * (is_table ? 4 : 8);
    if (end > size)
        return truncated;
    for (uint32_t i = 1; !is_table && i < cases; i++) {
        if (switch_word(out, 2 * i) >= switch_word(out, 2 * i + 2))
            return "the keys of the switch are not in ascending order";
    }
    out->length = (uint32_t)end - out->offset;
    out->target_count = (uint32_t)cases + 1;
    return NULL;
}

static uint32_t decode_index(const struct instruction *instruction) {
    if (instruction->length == 1)
        return implied_local(instruction->opcode);
    bool is_byte = instruction->length == 2 || instruction->opcode == BC_iinc;
    return is_byte && !instruction->is_wide ? instruction->operands[0]
                                            : big_endian_16(instruction->operands);
}

const char *classfile_decode(const uint8_t *code, uint32_t size, uint32_t offset,
                             struct instruction *out) {
    bool is_wide = code[offset] == BC_wide;
    *out = (struct instruction){.offset = offset, .is_wide = is_wide};
    if (offset + is_wide >= size)
        return truncated;
    if (code[offset + is_wide] >= OPCODE_COUNT)
        return "unknown opcode";
    out->opcode = code[offset + is_wide];
    out->operands = code + offset + is_wide + 1;
    const struct bytecode *bytecode = out->bytecode = &classfile_bytecodes[out->opcode];
    if (is_wide && !has_wide_form(bytecode) && out->opcode != BC_ret)
        return "it has no wide form";
    if (bytecode->kind == KIND_SWITCH)
        return decode_switch(code, size, out);
    out->length = is_wide ? wide_length(bytecode) : bytecode->length;
    if (out->length > size - offset)
        return truncated;
    out->index = decode_index(out);
    out->target_count = bytecode->kind == KIND_IF || bytecode->kind == KIND_GOTO ||
                        out->opcode == BC_jsr || out->opcode == BC_jsr_w;
    return NULL;
}

int64_t classfile_branch_target(const struct instruction *instruction, uint32_t which) {
    int64_t from = instruction->offset;
    if (instruction->bytecode->length == 3)
        return from + (int16_t)big_endian_16(instruction->operands);
    if (which == 0)
        return from + switch_word(instruction, 0);
    bool is_table = instruction->opcode == BC_tableswitch;
    return from + switch_word(instruction, is_table ? which + 2 : 2 * which + 1);
}
