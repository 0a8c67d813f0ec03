/* Finds the row of code that has no table, by following its instructions to a return. */
#pragma once

#include "profile/unwind/code_bytes.h"

struct scan_request {
    struct moment moment;
    uint64_t pc;
    bool after_call; /* the pc is a return address */
    /* Its runtime has no frame without a frame pointer, so a way out through an indirect jump that
     * meets no epilogue is a tail call. */
    bool keeps_frame_pointers;
};

bool scan_for_row(const struct scan_request *request, struct row *row);

/* Whether the code runs from one address to the other without a jump. */
bool runs_straight_to(struct moment moment, uint64_t from, uint64_t to);
