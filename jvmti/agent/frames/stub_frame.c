#include "jvmti/agent/frames/stub_frame.h"

enum entry {
    ENTRY_CALLED,
    ENTRY_SEVERAL,   /* called wherever its code is not otherwise reached */
    ENTRY_FRAMELESS, /* the JVM goes on writing functions into it, and none has a frame */
    ENTRY_IN_FRAME,  /* goes on in the frame that fp points to */
    ENTRY_THROWN,    /* jumped to, with the return address in a register */
    ENTRY_POLLED,    /* by a trap in a loop, or by a jump in place of a return */
    ENTRY_UNKNOWN,
};

static enum entry entry_of(const char *name) {
    const struct {
        const char *const *patterns;
        enum entry entry;
    } entries[] = {
        {PATTERNS("I2C*", "atomic_entry_points", "montgomery*", "ghash_processBlocks*"),
         ENTRY_SEVERAL},
        {PATTERNS("native_signature_handlers", "InlineCacheBuffer"), ENTRY_FRAMELESS},
        {PATTERNS("catch_exception", "forward_exception_blob", "cont_thaw"), ENTRY_IN_FRAME},
        {PATTERNS("ExceptionBlob"), ENTRY_THROWN},
        {PATTERNS("SafepointBlob"), ENTRY_POLLED},
        {PATTERNS("cont_*", "upcall_stub_exception_handler"), ENTRY_UNKNOWN},
    };
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (matches_any(name, entries[i].patterns))
            return entries[i].entry;
    return ENTRY_CALLED;
}

struct stub {
    const uint8_t *code;
    size_t size;
    bool is_intrinsic, has_more_entries;
};

/* Returns whether the caller is known anywhere. */
static bool describe(const struct stub *stub, struct state entry, struct steps *steps) {
    struct flow flow;
    flow_open(&flow, stub->code, stub->size);
    flow.is_intrinsic = stub->is_intrinsic;
    flow_enter(&flow, 0, entry);
    flow_complete(&flow, 0, flow.size, stub->has_more_entries ? &entry : NULL);
    steps_begin(steps);
    bool is_known = steps_add_flow(steps, &flow, 0, flow.size);
    flow_close(&flow);
    return is_known;
}

void stub_frame_describe(const uint8_t *code, size_t size, const struct blob_kind *kind,
                         struct steps *steps) {
    enum entry entry = entry_of(kind->name);
    const struct stub stub = {code, size, kind->role == BLOB_STUB, entry == ENTRY_SEVERAL};
    switch (entry) {
    case ENTRY_CALLED:
    case ENTRY_SEVERAL:
        describe(&stub, state_called(), steps);
        break;
    case ENTRY_IN_FRAME:
        describe(&stub, state_in_frame(0, true), steps);
        break;
    case ENTRY_THROWN: {
        struct state thrown = state_jumped(processor.throwing_pc);
        thrown.is_aligned = true; /* it is the sp of a compiled frame */
        describe(&stub, thrown, steps);
        break;
    }
    case ENTRY_POLLED: /* both kinds have one name, but only the first fills in a return address */
        if (!describe(&stub, state_jumped(NO_REGISTER), steps))
            describe(&stub, state_called(), steps);
        break;
    case ENTRY_FRAMELESS:
        steps_begin(steps);
        break;
    case ENTRY_UNKNOWN:
        steps_begin(steps);
        steps_add_state(steps, 0, NULL);
        break;
    }
}
