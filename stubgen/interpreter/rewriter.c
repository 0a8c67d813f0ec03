/* Puts operands into the processor's byte order. Opcodes and offsets stay as javac wrote them, so
 * that each bytecode is counted under its own name. */
#include "stubgen/interpreter/class.h"

static void store_16(uint8_t *operand, uint16_t value) {
    memcpy(operand, &value, sizeof value);
}

static void rewrite_operands(const struct stub_class *loaded, const struct instruction *at,
                             uint8_t *operand, const uint8_t *end) {
    enum bytecode_kind kind = at->bytecode->kind;
    if (kind == KIND_GET || kind == KIND_PUT) {
        /* Several constants may name one field, which must have a single cache entry. */
        store_16(operand, java_constant(loaded, at->index)->field->cache_index);
    } else if (kind == KIND_SWITCH || at->opcode == BC_goto_w) {
        for (; operand < end; operand += 4) {
            uint32_t value = big_endian_32(operand);
            memcpy(operand, &value, sizeof value);
        }
    } else if (at->is_wide || (at->length == 3 && kind != KIND_INCREMENT)) {
        for (; operand < end; operand += 2)
            store_16(operand, big_endian_16(operand));
    }
}

void stubgen_java_rewrite(const struct stub_class *loaded, struct java_method *method) {
    uint8_t *code = method->code;
    struct instruction at;
    for (uint32_t offset = 0; offset < method->code_size; offset += at.length) {
        classfile_decode(code, method->code_size, offset, &at);
        rewrite_operands(loaded, &at, code + (at.operands - code), code + offset + at.length);
    }
}
