/* Any bytes as a function's call frame instructions, with their expressions. */
#include <glib.h>

#include "profile/unwind/cfi.h"
#include "tests/support/fuzz.h"

#define SP 0x7f0000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2)
        return 0;
    size_t initial = MIN(data[0] % 16U, size - 2);
    const struct unwind_rules rules = {1,
                                       -8,
                                       data[0] & 16 ? 16 : 30,
                                       data[0] & 32,
                                       .initial = data + 2,
                                       .initial_size = initial,
                                       .program = data + 2 + initial,
                                       .program_size = size - 2 - initial};
    struct stack_copy copy = {data, SP, size, 0};
    struct frame_state frame = {{0, UINT32_MAX, {[REGISTER_SP] = SP, [REGISTER_FP] = SP}},
                                data[0] & 64},
                       caller;
    struct row row;
    if (cfi_row_at(&rules, data[1], &row))
        row_apply(&row, &copy, &frame, &caller);
    return 0;
}
