/* What is known of a frame before one instruction. Addresses count from the frame address. */
#pragma once

#include "jvmti/agent/frames/instruction.h"

#define FACTS_MAX 10
/* Once code has aligned sp, or moved it by a variable, addresses count from this instead. */
#define FLOATING (1 << 28)

enum place_kind {
    IN_REGISTER,
    IN_SLOT,
};

struct place {
    enum place_kind kind;
    int32_t at; /* a register, or an address */
};

/* Any other value is an address in the stack, and never a floating one. */
enum value {
    VALUE_UNKNOWN = INT32_MIN,
    VALUE_RETURN_ADDRESS,
    VALUE_CALLER_FP,
};

struct fact {
    struct place place;
    enum value value;
};

struct state {
    int32_t sp;
    bool is_aligned; /* the frame address is known to be a multiple of 16 */
    bool has_called;
    bool is_nested; /* in a subroutine of its own code, which counts as the same frame */
    uint32_t count;
    struct fact facts[FACTS_MAX];
};

static inline bool is_floating(int32_t address) {
    return address > FLOATING / 2;
}

static inline bool is_address(enum value value) {
    return value > VALUE_CALLER_FP;
}

/* At the first instruction of a function. */
struct state state_called(void);
/* Reached by a jump from its caller, with the return address in a register or NO_REGISTER. */
struct state state_jumped(uint8_t return_register);
/* In a frame of `size` bytes, or 0 if unknown, that begins with the return address and fp. */
struct state state_in_frame(int32_t size, bool has_fp);

/* Returns whether the state may have changed. */
bool state_apply(struct state *state, const struct instruction *instruction);

/* Keeps what also holds in `other`. False if the two contradict each other. */
bool state_merge(struct state *state, const struct state *other);
bool state_equals(const struct state *a, const struct state *b);

/* Where a tool can read the value: in a slot that does not float, or else in a register. */
const struct place *state_find(const struct state *state, enum value value);
/* A register other than sp that holds an address: fp if it does. */
const struct fact *state_find_anchor(const struct state *state);
/* A floating slot that holds an address. */
const struct fact *state_find_saved_sp(const struct state *state);
