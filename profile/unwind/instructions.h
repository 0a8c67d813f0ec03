/* What machine code tells about frames. x86_64.c and aarch64.c implement this. */
#pragma once

#include "profile/unwind/row.h"

#define INSTRUCTION_MAX 16
#define EFFECTS_MAX 4
/* As an effect's register: a scratch one, which is unknown at the start of each instruction. */
#define NO_REGISTER REGISTER_COUNT

enum control_flow {
    FLOW_STOP, /* a trap, or no instruction */
    FLOW_NEXT,
    FLOW_PADDING,
    FLOW_BRANCH,
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_RETURN,
    FLOW_INDIRECT,  /* a tail call or a switch */
    FLOW_TAIL_CALL, /* an indirect jump as in a PLT stub */
};

struct effect {
    enum effect_kind {
        EFFECT_SET,   /* reg = base + offset */
        EFFECT_LOAD,  /* reg = the word there */
        EFFECT_STORE, /* the word there = reg */
    } kind;
    uint8_t reg;
    uint8_t base;
    int32_t offset;
};

struct instruction {
    enum control_flow flow;
    uint8_t size;
    uint8_t effect_count;
    int64_t distance;  /* from its start to its target */
    uint64_t clobbers; /* the registers that it changes in other ways, after its effects */
    struct effect effects[EFFECTS_MAX];
};

static inline void instruction_add(struct instruction *instruction, enum effect_kind kind,
                                   uint8_t reg, uint8_t base, int32_t offset) {
    instruction->effects[instruction->effect_count++] = (struct effect){kind, reg, base, offset};
}

struct instruction instruction_decode(const uint8_t *bytes, size_t size);

/* The code around a pc. It is zero where there is none. */
struct code_around {
    uint8_t before[24];
    uint8_t at[16];
};

bool follows_call(const struct code_around *code);
/* Whether the pc is in the trampoline that a signal handler returns to. */
bool is_signal_return(const struct code_around *code);
/* Whether it follows the system call that starts a thread, where both threads run the same code. */
bool follows_clone(const struct code_around *code);
/* Whether the function has cleared the frame pointer, which marks a thread's outermost frame. */
bool follows_cleared_frame_pointer(const struct code_around *code);
/* Whether it is where makecontext has a coroutine's function return to. */
bool is_context_start(const struct code_around *code);

/* Takes the interrupted registers from the kernel's signal frame. */
struct row row_of_signal_frame(void);

/* A return address without its pointer authentication code. */
uint64_t strip_return_address(uint64_t address, const struct frame_state *callee);
