/*
 * What is known of an interpreted frame before one instruction. A built frame is found by fp:
 *
 *     fp + 8   return address
 *     fp       the caller's fp
 *     fp - 8   the caller's sp, which lies above the locals and is no fixed distance away
 *     fp - 24  the Method
 *     lower    the bytecode pointer, as it was at the latest call
 *
 * While the frame is built or taken down, each of these is followed from place to place.
 */
#pragma once

#include "jvmti/agent/frames/steps.h"

/* What differs between processors and JDKs. */
struct convention {
    uint8_t method_register, sender_sp_register; /* at a method's entry */
    uint8_t bytecode_register;
    int32_t bytecode_slot; /* from fp; 0 until a store to it has been seen */
};

enum frame_item {
    ITEM_RETURN_ADDRESS,
    ITEM_CALLER_FP,
    ITEM_SENDER_SP,
    ITEM_METHOD,
    ITEM_COUNT
};

enum frame_phase {
    PHASE_UNBUILT,
    PHASE_BUILT,
    PHASE_COVERED, /* a collector's barrier has put a frame of its own on top */
};

/* Addresses count from sp. */
struct activation {
    enum frame_phase phase;
    uint32_t registers[ITEM_COUNT]; /* a bit for each that holds the item */
    int32_t slots[ITEM_COUNT];
    int32_t fp, sender_sp;
    uint32_t bytecode_is_saved; /* and its register may be put to other uses */
};

struct activation activation_entered(const struct convention *convention);
struct activation activation_built(void);
struct activation activation_unknown(void);

void activation_apply(struct activation *activation, const struct instruction *instruction,
                      struct convention *convention);

/* Keeps what also holds in `other`, and returns whether that is less. */
bool activation_merge(struct activation *activation, const struct activation *other);

struct frame_rules activation_rules(const struct activation *activation);
struct perfmap_word activation_method(const struct activation *activation);
struct perfmap_word activation_position(const struct activation *activation,
                                        const struct convention *convention);
