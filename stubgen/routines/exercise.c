/* Calling any routine on scratch data, for workloads and for trying probes. */
#include <errno.h>
#include <stdlib.h>

#include "stubgen/backend.h"
#include "stubgen/catalog.h"

enum {
    ARRAY_BYTES = 4096,
    FLUSHED_BYTES = 64,
};

struct stub_scratch {
    _Alignas(64) uint8_t from[STUB_COPY_MAX_BYTES];
    uint8_t to[STUB_COPY_MAX_BYTES];
    union stub_value parameters[STUB_ADAPTER_MAX_PARAMETERS];
    union stub_value result;
    struct stub_thread thread;
    struct cpu_info cpu_info;
};

int stub_scratch_open(struct stub_scratch **out) {
    struct stub_scratch *scratch = aligned_alloc(_Alignof(struct stub_scratch), sizeof *scratch);
    if (!scratch)
        return -ENOMEM;
    *out = memset(scratch, 0, sizeof *scratch);
    return 0;
}

void stub_scratch_close(struct stub_scratch *scratch) {
    free(scratch);
}

static struct stub_shape shape_of(const struct stub_descriptor *stub) {
    return ((const struct stub *)stub)->shape;
}

bool stub_can_exercise(const struct stub_descriptor *stub) {
    return shape_of(stub).call != SHAPE_NOT_CALLABLE;
}

/* A callee for any signature: its arguments and its result are ignored. */
static void do_nothing(void) {}

/* The atomics all take a value, a target and perhaps a third word. */
typedef int64_t any_atomic(int64_t value, volatile int64_t *target, int64_t expected);

/* Each call is made here, so that a stack trace from a probe shows this function. */
int stub_exercise(const struct stub_descriptor *stub, struct stub_scratch *scratch,
                  uint64_t count) {
    if (!stub_can_exercise(stub))
        return -ENOTSUP;
    struct stub_shape shape = shape_of(stub);
    stub_code code = (stub_code)stub->begin;
    for (uint64_t i = 0; i < count; i++) {
        switch (shape.call) {
        case SHAPE_FLUSH:
            ((stub_flush *)code)(scratch->to, FLUSHED_BYTES);
            break;
        case SHAPE_CPU_INFO:
            ((cpu_info_stub *)code)(&scratch->cpu_info);
            break;
        case SHAPE_CALL_STUB:
            ((stub_call *)code)(NULL, &scratch->result, STUB_TYPE_LONG, NULL, do_nothing,
                                scratch->parameters, 4, &scratch->thread);
            break;
        case SHAPE_ATOMIC:
            ((any_atomic *)code)(1, &scratch->result.as_long, 0);
            break;
        case SHAPE_CRC:
            ((stub_crc *)code)(0, scratch->from, ARRAY_BYTES);
            break;
        case SHAPE_ARRAYCOPY:
            ((stub_arraycopy *)code)(scratch->from, scratch->to, ARRAY_BYTES >> shape.element);
            break;
        case SHAPE_FILL:
            ((stub_fill *)code)(scratch->to, 1, ARRAY_BYTES >> shape.element);
            break;
        case SHAPE_FIXED_COPY:
            ((stub_fixed_copy *)code)(scratch->from, scratch->to);
            break;
        case SHAPE_ADAPTER:
            ((stub_adapter *)code)(do_nothing, scratch->parameters, &scratch->result);
            break;
        case SHAPE_FENCE:
            code();
            break;
        case SHAPE_NOT_CALLABLE:
            break;
        }
    }
    return 0;
}
