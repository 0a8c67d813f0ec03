/* What an instruction does to control flow, the general registers and the stack. Each processor has
 * a file that decodes its own. Registers have DWARF's numbers. */
#pragma once

#include <stdbool.h>
#include <stubscope/perfmap.h>

#define WORD_SIZE 8
#define REGISTER_BIT(number) (UINT32_C(1) << (number))
#define NO_REGISTER 0xff
#define NO_TARGET INT32_MIN

enum control {
    CONTROL_NEXT,
    CONTROL_NOP,
    CONTROL_BRANCH, /* to the target or the next instruction */
    CONTROL_JUMP,
    CONTROL_CALL,
    CONTROL_RETURN,
    CONTROL_HALT,
};

enum move_kind {
    MOVE_COPY,  /* reg = base + offset */
    MOVE_ALIGN, /* reg = base, rounded down to a multiple of 16 */
    MOVE_LOAD,  /* reg = the word at base + offset */
    MOVE_STORE, /* the word at base + offset = reg, or some other value for NO_REGISTER */
};

struct move {
    enum move_kind kind;
    uint8_t reg, base;
    int32_t offset;
};

struct instruction {
    uint32_t length;
    enum control control;
    int32_t target;    /* from the instruction's start; NO_TARGET if it is computed */
    uint32_t clobbers; /* a bit for each register that it may write, other than by its moves */
    uint32_t move_count;
    struct move moves[3]; /* in order */
};

struct processor {
    int32_t pushed_by_call; /* bytes */
    uint32_t callee_saved;  /* by C functions */
    uint8_t throwing_pc;    /* the register in which HotSpot passes it to exception handlers */
    uint8_t alignment;      /* of instructions */
};

extern const struct processor processor;

/* Reads at most `size` bytes. False if the instruction is cut off, or none that a JVM emits. */
bool instruction_decode(const uint8_t *code, size_t size, struct instruction *instruction);

static inline void instruction_add_move(struct instruction *instruction, enum move_kind kind,
                                        uint8_t reg, uint8_t base, int32_t offset) {
    instruction->moves[instruction->move_count++] = (struct move){kind, reg, base, offset};
}
