/* The ways to copy or fill a range, each for some sizes. Each emits its own return. */
#pragma once

#include <stubscope/x86_64.h>

enum {
    BLOCK_VECTORS = 4
};

enum transfer_kind {
    COPY_UP,
    COPY_EITHER_WAY,
    FILL, /* with the pattern in rax */
};

struct transfer {
    enum transfer_kind kind;
    int64_t vector;
    int64_t element;
    bool has_erms;
    struct x64_gpr from, to, bytes;
    struct masm_label no_overlap;
};

/* For `half` to twice `half` bytes. All loads precede the stores, so any overlap is safe. */
void stubgen_move_head_and_tail(struct masm *a, const struct transfer *t, int64_t half);
/* For more than two blocks. */
void stubgen_loop_up(struct masm *a, const struct transfer *t);
void stubgen_loop_down(struct masm *a, const struct transfer *t);
/* rep movs of whole words, so that no element is torn. Falls through where that would be slow. */
void stubgen_rep_movs(struct masm *a, const struct transfer *t);
