#include <string.h>

#include "jvmti/agent/frames/instruction.h"

#define LENGTH 4
#define SP PERFMAP_REG_SP /* or the zero register, by the instruction */

#define NOP 0xd503201f
/* HotSpot's traps: one written over the nop behind a call, and one before a message's address. */
#define DEOPTIMIZE 0xd4ade001
#define STOP 0xd4bbd5c1

const struct processor processor = {
    .callee_saved = 0x3ff80000 | REGISTER_BIT(SP), /* x19 to x29 */
    .throwing_pc = PERFMAP_REG_RETURN,
    .alignment = LENGTH,
};

static uint32_t field(uint32_t word, unsigned low, unsigned width) {
    return word >> low & ((UINT32_C(1) << width) - 1);
}

static int32_t signed_field(uint32_t word, unsigned low, unsigned width) {
    int32_t sign = 1 << (width - 1);
    return ((int32_t)field(word, low, width) ^ sign) - sign;
}

static uint8_t register_at(uint32_t word, unsigned low) {
    return (uint8_t)field(word, low, 5);
}

/* For an operand in which 31 is the zero register. */
static void clobber(struct instruction *instruction, uint8_t reg) {
    instruction->clobbers |= REGISTER_BIT(reg) & ~REGISTER_BIT(SP);
}

static void describe_immediate(uint32_t word, struct instruction *instruction) {
    uint8_t destination = register_at(word, 0);
    if ((word & 0xbf800000) == 0x91000000) { /* 64-bit add and sub */
        int32_t value = (int32_t)(field(word, 10, 12) << (12 * field(word, 22, 1)));
        instruction_add_move(instruction, MOVE_COPY, destination, register_at(word, 5),
                             field(word, 30, 1) ? -value : value);
    } else if ((word & 0x1f800000) == 0x12000000 && field(word, 29, 2) != 3) { /* and, orr, eor */
        instruction->clobbers = REGISTER_BIT(destination);
    } else {
        clobber(instruction, destination);
    }
}

static void describe_register(uint32_t word, struct instruction *instruction) {
    uint8_t destination = register_at(word, 0), source = register_at(word, 16);
    if ((word & 0xffe0ffe0) == 0xaa0003e0 && destination != SP && source != SP) /* mov */
        instruction_add_move(instruction, MOVE_COPY, destination, source, 0);
    else if ((word & 0x3f200000) == 0x0b200000) /* add and sub of an extended register */
        instruction->clobbers = REGISTER_BIT(destination);
    else if ((word & 0x1fe00000) != 0x1a400000) /* but ccmp */
        clobber(instruction, destination);
}

static void set_target(struct instruction *instruction, enum control control, int32_t words) {
    instruction->control = control;
    instruction->target = words * LENGTH;
}

static void describe_control(uint32_t word, struct instruction *instruction) {
    static const enum control by_register[] = {CONTROL_JUMP, CONTROL_CALL, CONTROL_RETURN,
                                               CONTROL_HALT};
    if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
        set_target(instruction, word >> 31 ? CONTROL_CALL : CONTROL_JUMP,
                   signed_field(word, 0, 26));
    } else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) { /* b.cond, cbz */
        set_target(instruction, CONTROL_BRANCH, signed_field(word, 5, 19));
    } else if ((word & 0x7e000000) == 0x36000000) { /* tbz */
        set_target(instruction, CONTROL_BRANCH, signed_field(word, 5, 14));
    } else if ((word & 0xfe000000) == 0xd6000000) {
        instruction->control = by_register[field(word, 21, 2)];
    } else if (word == NOP || word == DEOPTIMIZE) {
        instruction->control = CONTROL_NOP;
    } else if (word >> 24 == 0xd4) {
        instruction->control = CONTROL_HALT;
        instruction->length += word == STOP ? WORD_SIZE : 0;
    } else if (field(word, 21, 1)) { /* mrs */
        clobber(instruction, register_at(word, 0));
    }
}

struct access {
    uint8_t registers[2];
    unsigned count;
    bool is_load, is_vector, is_word;
    enum {
        AT_OFFSET,
        POST_INDEX,
        PRE_INDEX
    } mode;
    int32_t offset;
};

static void add_access(uint8_t base, struct access access, struct instruction *instruction) {
    if (access.mode == PRE_INDEX)
        instruction_add_move(instruction, MOVE_COPY, base, base, access.offset);
    for (unsigned i = 0; i < access.count && !access.is_vector; i++) {
        uint8_t reg = access.registers[i];
        int32_t offset = (access.mode == AT_OFFSET ? access.offset : 0) + (int32_t)i * WORD_SIZE;
        if (access.is_load && (!access.is_word || reg == SP || reg == base))
            clobber(instruction, reg);
        else if (access.is_word)
            instruction_add_move(instruction, access.is_load ? MOVE_LOAD : MOVE_STORE,
                                 reg == SP ? NO_REGISTER : reg, base, offset);
    }
    if (access.mode == POST_INDEX)
        instruction_add_move(instruction, MOVE_COPY, base, base, access.offset);
}

static void describe_pair(uint32_t word, struct instruction *instruction) {
    struct access access = {.registers = {register_at(word, 0), register_at(word, 10)},
                            .count = 2,
                            .is_load = field(word, 22, 1),
                            .is_vector = field(word, 26, 1),
                            .is_word = word >> 30 == 2};
    if (field(word, 23, 1))
        access.mode = field(word, 24, 1) ? PRE_INDEX : POST_INDEX;
    access.offset = signed_field(word, 15, 7) * (4 << (word >> (access.is_vector ? 30 : 31)));
    add_access(register_at(word, 5), access, instruction);
}

static void describe_single(uint32_t word, struct instruction *instruction) {
    struct access access = {.registers = {register_at(word, 0)},
                            .count = 1,
                            .is_load = field(word, 22, 2) != 0,
                            .is_vector = field(word, 26, 1),
                            .is_word = word >> 30 == 3};
    if (access.is_word && !access.is_vector && field(word, 22, 2) == 2 && field(word, 24, 1))
        return; /* prfm */
    if (field(word, 24, 1)) {
        access.offset = (int32_t)field(word, 10, 12) * WORD_SIZE;
    } else if (field(word, 21, 1)) { /* at a register's offset, or atomic */
        access.is_load |= field(word, 10, 2) == 0;
        access.is_word = false;
    } else {
        access.offset = signed_field(word, 12, 9);
        if (field(word, 10, 1))
            access.mode = field(word, 11, 1) ? PRE_INDEX : POST_INDEX;
    }
    add_access(register_at(word, 5), access, instruction);
}

/* ld1, st1 and their like, with a post-index. HotSpot pushes vector registers with these, and the
 * index is then a register that holds minus their size. */
static void describe_structures(uint32_t word, struct instruction *instruction) {
    static const uint8_t counts[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    uint8_t base = register_at(word, 5);
    int32_t size = counts[field(word, 12, 4)] * (WORD_SIZE << field(word, 30, 1));
    bool is_by_register = register_at(word, 16) != SP, is_load = field(word, 22, 1);
    if (base != SP || field(word, 24, 1) || (is_by_register && is_load))
        instruction->clobbers = REGISTER_BIT(base);
    else
        instruction_add_move(instruction, MOVE_COPY, SP, SP, is_by_register ? -size : size);
}

static void describe_memory(uint32_t word, struct instruction *instruction) {
    if (field(word, 28, 2) == 2) {
        describe_pair(word, instruction);
    } else if (field(word, 28, 2) == 3) {
        describe_single(word, instruction);
    } else if ((word & 0xbe800000) == 0x0c800000) {
        describe_structures(word, instruction);
    } else if (!field(word, 26, 1)) { /* of a literal, exclusive, ordered, or cas */
        clobber(instruction, register_at(word, 0));
        if (field(word, 28, 2) == 0) {
            clobber(instruction, register_at(word, 10));
            clobber(instruction, register_at(word, 16));
        }
    }
}

/* Conversions to an integer, fmov, smov and umov. */
static bool moves_from_vector(uint32_t word) {
    return ((word & 0x5f20fc00) == 0x1e200000 && (0x73 >> field(word, 16, 3) & 1)) ||
           (word & 0xbfe0ec00) == 0x0e002c00;
}

/* SVE's addvl, which may move sp; and its counts and extractions of an element. */
static void describe_scalable(uint32_t word, struct instruction *instruction) {
    if ((word & 0xffa0f800) == 0x04205000)
        instruction->clobbers = REGISTER_BIT(register_at(word, 0));
    else if ((word & 0xff20e000) == 0x0420e000 || (word & 0xff3ee000) == 0x0520a000 ||
             (word & 0xff3fc000) == 0x25208000)
        clobber(instruction, register_at(word, 0));
}

bool instruction_decode(const uint8_t *code, size_t size, struct instruction *instruction) {
    uint32_t word;
    if (size < sizeof word)
        return false;
    memcpy(&word, code, sizeof word);
    *instruction = (struct instruction){.length = LENGTH, .target = NO_TARGET};
    uint32_t group = field(word, 25, 4);
    if (group == 2)
        describe_scalable(word, instruction);
    else if (group < 4) /* udf */
        instruction->control = CONTROL_HALT;
    else if (group >> 1 == 4)
        describe_immediate(word, instruction);
    else if (group >> 1 == 5)
        describe_control(word, instruction);
    else if ((group & 5) == 4)
        describe_memory(word, instruction);
    else if ((group & 7) == 5)
        describe_register(word, instruction);
    else if (moves_from_vector(word))
        clobber(instruction, register_at(word, 0));
    return instruction->length <= size;
}
