/* Any bytes as a method with any layout, and as each kind of stub. The steps must be ones that
 * libperfmap accepts. */
#include "jvmti/agent/frames/method_frame.h"
#include "jvmti/agent/frames/stub_frame.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(const struct steps *steps, size_t size) {
    struct perfmap_details details = {.size = sizeof details};
    steps_attach(steps, &details);
    if (perfmap_unwind_gap(&details) == 0)
        abort();
    for (size_t i = 0; i < details.frame_step_count; i++)
        if (details.frame[i].offset > size)
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const names[] = {"dsin", "I2C_C2I_adapters", "catch_exception",
                                        "ExceptionBlob", "SafepointBlob"};
    static struct steps steps;
    const size_t header_size = 10;
    if (size <= header_size)
        return 0;
    const struct method_layout layout = {
        .verified_entry = data[0],
        .osr_entry = data[1],
        .frame_complete = data[2],
        .stubs = data[3],
        .exception_handler = data[4],
        .deopt_handlers = {data[5], data[6]},
        .frame_size = (int8_t)data[7] * WORD_SIZE,
        .original_pc = (int8_t)data[8],
        .is_native = data[9] & 1,
    };
    size -= header_size;
    method_frame_describe(data + header_size, size, &layout, &steps);
    check(&steps, size);
    struct blob_kind kind = blob_kind_of(names[data[9] % COUNT_OF(names)], NULL);
    kind.role = data[9] & 2 ? BLOB_STUB : BLOB_PERMANENT;
    stub_frame_describe(data + header_size, size, &kind, &steps);
    check(&steps, size);
    return 0;
}
