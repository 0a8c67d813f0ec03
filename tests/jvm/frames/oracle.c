#include "tests/jvm/frames/oracle.h"

struct frame_rules rules_at(const struct steps *steps, uint32_t offset) {
    struct steps empty = {0};
    steps_begin(&empty);
    struct frame_rules rules = empty.latest;
    for (size_t i = 0; i < steps->list.count && steps->list.items[i].offset <= offset; i++) {
        struct perfmap_frame_step step = steps->list.items[i];
        if (step.rule == PERFMAP_FRAME_ADDRESS) {
            rules.address = step;
            rules.indirect = (struct perfmap_frame_step){0};
        } else if (step.rule == PERFMAP_FRAME_INDIRECT) {
            rules.indirect = step;
        } else if (step.reg == PERFMAP_REG_RETURN) {
            rules.return_address = step;
        } else {
            *(step.reg == PERFMAP_REG_SP ? &rules.sp : &rules.fp) = step;
        }
    }
    return rules;
}

#if defined(__x86_64__)
#include <Zydis/Zydis.h>

static uint32_t bit_of(ZydisRegister reg) {
    static const uint8_t dwarf_numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    return ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_GPR64
               ? REGISTER_BIT(dwarf_numbers[ZydisRegisterGetId(reg)])
               : 0;
}

static uint32_t written_by(const struct instruction *ours) {
    uint32_t written = ours->clobbers;
    for (uint32_t i = 0; i < ours->move_count; i++)
        if (ours->moves[i].kind != MOVE_STORE)
            written |= REGISTER_BIT(ours->moves[i].reg);
    return written;
}

static enum control control_of(const ZydisDecodedInstruction *theirs) {
    switch (theirs->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return CONTROL_BRANCH;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return CONTROL_JUMP;
    case ZYDIS_CATEGORY_CALL:
        return CONTROL_CALL;
    case ZYDIS_CATEGORY_RET:
        return CONTROL_RETURN;
    default:
        return CONTROL_NEXT;
    }
}

/* Extensions of processors that are gone; transactions, whose aborts Zydis counts as jumps; and
 * ud0, which HotSpot writes over a longer instruction. */
static bool is_exempt(const ZydisDecodedInstruction *theirs) {
    return theirs->encoding == ZYDIS_INSTRUCTION_ENCODING_XOP ||
           theirs->encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX ||
           theirs->meta.isa_ext == ZYDIS_ISA_EXT_KNC ||
           theirs->meta.isa_ext == ZYDIS_ISA_EXT_KNCV ||
           theirs->meta.isa_ext == ZYDIS_ISA_EXT_RTM || theirs->mnemonic == ZYDIS_MNEMONIC_UD0;
}

const char *decoder_fault(const uint8_t *code, size_t size) {
    struct instruction ours;
    ZydisDecoder decoder;
    ZydisDecodedInstruction theirs;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!instruction_decode(code, size, &ours) ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, size, &theirs, operands)) ||
        is_exempt(&theirs))
        return NULL;
    if (ours.length != theirs.length)
        return "length";
    if (ours.control == CONTROL_HALT || ours.control == CONTROL_NOP)
        return control_of(&theirs) == CONTROL_NEXT ? NULL : "control";
    bool pushes_pc = theirs.mnemonic == ZYDIS_MNEMONIC_CALL && ours.move_count > 0;
    if (ours.control != control_of(&theirs) && !pushes_pc)
        return "control";
    if (ours.target != NO_TARGET && ours.target != theirs.raw.imm[0].value.s + theirs.length)
        return "target";
    uint32_t written = 0;
    for (size_t i = 0; i < theirs.operand_count; i++)
        if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            written |= bit_of(operands[i].reg.value);
    if (ours.control == CONTROL_CALL || ours.control == CONTROL_RETURN)
        written &= ~REGISTER_BIT(PERFMAP_REG_SP);
    return written & ~written_by(&ours) ? "written registers" : NULL;
}
#else
const char *decoder_fault(const uint8_t *code, size_t size) {
    (void)code, (void)size;
    return NULL;
}
#endif
