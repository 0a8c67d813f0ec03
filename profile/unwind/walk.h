/* The unwinding of one sample, as its parts share it. */
#pragma once

#include "profile/unwind/site_cache.h"
#include "profile/unwind/unwind.h"

struct walk {
    struct site_cache *sites;
    const struct sample *sample;
    struct moment moment;
    struct stack_copy copy;
    struct call_stack *stack;
    struct row row; /* the last that row_by_evidence made */
};

static inline struct site walk_site(const struct walk *walk, uint64_t pc, bool interrupted) {
    return site_cache_get(walk->sites, walk->moment, pc, interrupted);
}

static inline struct stack_frame *walk_add(struct walk *walk, uint64_t address) {
    struct stack_frame *frame = &walk->stack->frames[walk->stack->depth++];
    *frame = (struct stack_frame){.address = address};
    return frame;
}

/* ---- frame_pointers.c ---- */

/* For a site without a row: the one that the stack and the runtime make sure, or NULL. */
const struct row *row_by_evidence(struct walk *walk, const struct site *site,
                                  const struct frame_state *frame);

/* After a frame that does not tell its caller's stack pointer, that caller's row may. */
void recover_stack_pointer(const struct row *row, struct frame_state *frame);

/* ---- chain.c ---- */

/* Adds the user's part of the kernel's chain as it is. */
void take_chain(struct walk *walk);
/* Likewise, but only up to the first address that is no code, which a stray register has led to. */
void take_chain_within_code(struct walk *walk);

/* Adds the callers of a frame as far as the kernel's chain is sure of them. `end` is why the copy
 * of the stack does not have them. */
enum stack_end continue_along_chain(struct walk *walk, struct site site,
                                    const struct frame_state *frame, enum stack_end end);
