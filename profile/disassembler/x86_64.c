#include <Zydis/Zydis.h>

#include "profile/disassembler/disassembler.h"

static ZydisFormatter intel_formatter(void) {
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                              ZYDIS_PADDING_DISABLED);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_IMM_SIGNEDNESS,
                              ZYDIS_SIGNEDNESS_AUTO);
    return formatter;
}

struct stub_instruction disassemble(const struct stub_descriptor *stub, size_t offset) {
    struct stub_instruction result = {0};
    uintptr_t address = stub->begin + offset;
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, stub->bytes + offset, stub->end - address,
                                             &instruction, operands)))
        return result;

    ZydisFormatter formatter = intel_formatter();
    ZydisFormatterFormatInstruction(&formatter, &instruction, operands,
                                    instruction.operand_count_visible, result.text,
                                    sizeof result.text, address, NULL);
    result.length = instruction.length;
    for (size_t i = 0; i < instruction.operand_count_visible; i++) {
        ZyanU64 target;
        if (ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&instruction, &operands[i], address, &target)))
            name_branch_target(&result, stub, target);
    }
    return result;
}

size_t instruction_size(const uint8_t *bytes, size_t size) {
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &instruction))
               ? instruction.length
               : 0;
}

bool jumps_to_start(const uint8_t *code, size_t size) {
    ZydisDecoder decoder;
    ZydisDecodedInstruction each;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    for (size_t at = 0; at < size;) {
        bool is_valid = ZYAN_SUCCESS(
            ZydisDecoderDecodeInstruction(&decoder, NULL, code + at, size - at, &each));
        at += is_valid ? each.length : 1;
        if (is_valid && each.mnemonic != ZYDIS_MNEMONIC_CALL && each.raw.imm[0].is_relative &&
            each.raw.imm[0].value.s == -(int64_t)at)
            return true;
    }
    return false;
}
