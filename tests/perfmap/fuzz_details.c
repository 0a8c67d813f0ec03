/* Any bytes as .eh_frame: they are refused, or understood without reading past their end. */
#include <stubscope/perfmap.h>

#include "tests/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct perfmap_details details = {
        .size = sizeof details, .eh_frame = data, .eh_frame_size = size};
    if (perfmap_unwind_gap(&details) > size + 128)
        __builtin_trap();
    return 0;
}
