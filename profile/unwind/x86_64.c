#include <Zydis/Zydis.h>
#include <stddef.h>
#include <ucontext.h>

#include "base/hash.h"
#include "profile/unwind/instructions.h"

#define CALL_SIZE_MAX 7 /* without prefixes */
#define RECENT_BITS 13

/* Of a general register of any width. */
static uint8_t dwarf_number(ZydisRegister reg) {
    static const uint8_t first_eight[] = {0, 2, 1, 3, REGISTER_SP, REGISTER_FP, 4, 5};
    reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    if (reg < ZYDIS_REGISTER_RAX || reg > ZYDIS_REGISTER_R15)
        return NO_REGISTER;
    uint8_t number = (uint8_t)(reg - ZYDIS_REGISTER_RAX);
    return number < sizeof first_eight ? first_eight[number] : number;
}

static uint8_t whole_register(const ZydisDecodedOperand *operand) {
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size == 64
               ? dwarf_number(operand->reg.value)
               : NO_REGISTER;
}

/* Of a memory operand that is a register and a displacement. */
static uint8_t plain_base(const ZydisDecodedOperand *operand) {
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.index == ZYDIS_REGISTER_NONE
               ? dwarf_number(operand->mem.base)
               : NO_REGISTER;
}

static bool describe_move(ZydisMnemonic mnemonic, const ZydisDecodedOperand *operands,
                          struct instruction *out) {
    uint8_t to = whole_register(&operands[0]), from = whole_register(&operands[1]);
    uint8_t base = plain_base(&operands[to == NO_REGISTER ? 0 : 1]);
    if (to != NO_REGISTER && from != NO_REGISTER)
        instruction_add(out, EFFECT_SET, to, from, 0);
    else if (to != NO_REGISTER && base != NO_REGISTER)
        instruction_add(out, mnemonic == ZYDIS_MNEMONIC_LEA ? EFFECT_SET : EFFECT_LOAD, to, base,
                        (int32_t)operands[1].mem.disp.value);
    else if (from != NO_REGISTER && base != NO_REGISTER)
        instruction_add(out, EFFECT_STORE, from, base, (int32_t)operands[0].mem.disp.value);
    return out->effect_count;
}

static void describe_pop(uint8_t reg, struct instruction *out) {
    if (reg != NO_REGISTER)
        instruction_add(out, EFFECT_LOAD, reg, REGISTER_SP, 0);
    if (reg != REGISTER_SP)
        instruction_add(out, EFFECT_SET, REGISTER_SP, REGISTER_SP, WORD);
}

/* False if it is none of the instructions that frames are made with. */
static bool describe(ZydisMnemonic mnemonic, const ZydisDecodedOperand *operands,
                     struct instruction *out) {
    uint8_t reg = whole_register(&operands[0]);
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
        if (plain_base(&operands[0]) != NO_REGISTER)
            instruction_add(out, EFFECT_LOAD, NO_REGISTER, plain_base(&operands[0]),
                            (int32_t)operands[0].mem.disp.value);
        __attribute__((fallthrough));
    case ZYDIS_MNEMONIC_PUSHFQ:
        instruction_add(out, EFFECT_STORE, reg, REGISTER_SP, -WORD);
        instruction_add(out, EFFECT_SET, REGISTER_SP, REGISTER_SP, -WORD);
        return true;
    case ZYDIS_MNEMONIC_POP:
        describe_pop(reg, out);
        return true;
    case ZYDIS_MNEMONIC_POPFQ:
        describe_pop(NO_REGISTER, out);
        return true;
    case ZYDIS_MNEMONIC_LEAVE:
        instruction_add(out, EFFECT_SET, REGISTER_SP, REGISTER_FP, 0);
        describe_pop(REGISTER_FP, out);
        return true;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
        if (reg == NO_REGISTER || operands[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
            return false;
        int64_t amount = operands[1].imm.value.s;
        instruction_add(out, EFFECT_SET, reg, reg,
                        (int32_t)(mnemonic == ZYDIS_MNEMONIC_ADD ? amount : -amount));
        return true;
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_LEA:
        return describe_move(mnemonic, operands, out);
    default:
        return false;
    }
}

static enum control_flow flow_of(const ZydisDecodedInstruction *decoded,
                                 const ZydisDecodedOperand *target) {
    bool is_direct = target->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    bool through_table =
        target->type == ZYDIS_OPERAND_TYPE_MEMORY && target->mem.base == ZYDIS_REGISTER_RIP;
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_RET:
        return decoded->mnemonic == ZYDIS_MNEMONIC_RET ? FLOW_RETURN : FLOW_STOP;
    case ZYDIS_CATEGORY_CALL:
        return FLOW_CALL;
    case ZYDIS_CATEGORY_COND_BR:
        return is_direct ? FLOW_BRANCH : FLOW_NEXT;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return is_direct ? FLOW_JUMP : through_table ? FLOW_TAIL_CALL : FLOW_INDIRECT;
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
        return FLOW_PADDING;
    case ZYDIS_CATEGORY_INTERRUPT:
        return FLOW_STOP;
    default:
        return decoded->mnemonic == ZYDIS_MNEMONIC_HLT || decoded->mnemonic == ZYDIS_MNEMONIC_UD2
                   ? FLOW_STOP
                   : FLOW_NEXT;
    }
}

static struct instruction decode(const uint8_t *bytes, size_t size) {
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    /* Two zeros are an instruction, but one that only data and padding hold. */
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded, operands)) ||
        (decoded.length == 2 && !bytes[0] && !bytes[1]))
        return (struct instruction){.flow = FLOW_STOP};
    struct instruction out = {flow_of(&decoded, operands), .size = decoded.length};
    if (out.flow == FLOW_BRANCH || out.flow == FLOW_JUMP)
        out.distance = decoded.length + operands[0].imm.value.s;
    if ((out.flow != FLOW_NEXT && out.flow != FLOW_BRANCH) ||
        describe(decoded.mnemonic, operands, &out))
        return out;
    for (const ZydisDecodedOperand *each = operands; each < operands + decoded.operand_count;
         each++)
        if (each->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            each->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            out.clobbers |= REGISTER_BIT(dwarf_number(each->reg.value));
    return out;
}

/* Scans from the many pcs of one function pass over the same instructions. */
struct instruction instruction_decode(const uint8_t *bytes, size_t size) {
    static struct decoded {
        uint64_t bytes[2];
        struct instruction instruction;
    } recent[1 << RECENT_BITS]; /* only one thread unwinds */
    uint64_t key[2];
    if (size < sizeof key)
        return decode(bytes, size);
    memcpy(key, bytes, sizeof key);
    struct decoded *slot = &recent[hash_slot(key[0] * GOLDEN_RATIO + key[1], RECENT_BITS)];
    if (!slot->instruction.size || memcmp(slot->bytes, key, sizeof key) != 0)
        *slot = (struct decoded){{key[0], key[1]}, decode(bytes, size)};
    return slot->instruction;
}

/* Whether the bytes begin this far before the pc. */
static bool has(const struct code_around *code, size_t distance, const char *bytes, size_t size) {
    return memcmp((const uint8_t *)code + sizeof code->before - distance, bytes, size) == 0;
}
#define HAS(code, distance, bytes) has(code, distance, bytes, sizeof(bytes) - 1)

bool follows_call(const struct code_around *code) {
    if (HAS(code, 5, "\xe8"))
        return true;
    for (size_t size = 2; size <= CALL_SIZE_MAX; size++) {
        if (!HAS(code, size, "\xff"))
            continue;
        struct instruction call =
            instruction_decode(code->before + sizeof code->before - size, size);
        if (call.flow == FLOW_CALL && call.size == size)
            return true;
    }
    return false;
}

bool is_signal_return(const struct code_around *code) {
#define SIGRETURN "\x48\xc7\xc0\x0f\0\0\0\x0f\x05" /* mov rax, 15; syscall */
    return HAS(code, 0, SIGRETURN) || HAS(code, 7, SIGRETURN) || HAS(code, 9, SIGRETURN);
}

/* mov eax, clone or clone3; syscall; test rax, rax; and the child's way past two branches. */
bool follows_clone(const struct code_around *code) {
    static const uint8_t distances[] = {7, 10, 12};
    for (size_t i = 0; i < sizeof distances; i++)
        if (HAS(code, distances[i], "\xb8\x38\0\0\0\x0f\x05\x48\x85\xc0") ||
            HAS(code, distances[i], "\xb8\xb3\x01\0\0\x0f\x05\x48\x85\xc0"))
            return true;
    return false;
}

bool follows_cleared_frame_pointer(const struct code_around *code) {
    return memmem(code->before, sizeof code->before, "\x31\xed", 2); /* xor ebp, ebp */
}

bool is_context_start(const struct code_around *code) {
#define TAKE_NEXT_CONTEXT "\x48\x89\xdc\x48\x8b\x3c\x24" /* mov rsp, rbx; mov rdi, [rsp] */
    return HAS(code, 0, TAKE_NEXT_CONTEXT) || HAS(code, 0, "\xf3\x0f\x1e\xfa" TAKE_NEXT_CONTEXT);
}

static struct rule saved_in_context(int slot) {
    return rule_saved(REGISTER_SP, (int32_t)offsetof(ucontext_t, uc_mcontext.gregs) + slot * WORD);
}

struct row row_of_signal_frame(void) {
    static const uint8_t slots[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
        REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    struct row row = {ROW_SIGNAL, .cfa = rule_value(REGISTER_SP, 0),
                      .return_address = saved_in_context(REG_RIP)};
    for (uint8_t column = 0; column < REGISTER_COUNT; column++)
        row_add(&row, column, saved_in_context(slots[column]));
    return row;
}

uint64_t strip_return_address(uint64_t address, const struct frame_state *callee) {
    (void)callee;
    return address;
}
