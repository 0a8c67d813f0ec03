/* Generated frames for an exception to pass: call_stub calls `outer`, that `inner`, and that
 * `thrower`. */
#pragma once

#include "tests/stubgen/fixture.h"
#include "tests/stubgen/machine.h"

struct throwing {
    struct stub_thread thread; /* first, so that find_handler can reach the rest */
    const struct fixture *fixture;
    stub_code thrower, inner, outer, handler;
    size_t frames_to_drop;
    size_t asked; /* how often find_handler was */
    uintptr_t return_addresses[2];
};

static inline stub_code drop_then_handle(struct stub_thread *thread, uintptr_t return_address,
                                         uintptr_t frame_pointer) {
    struct throwing *t = (struct throwing *)thread;
    (void)frame_pointer;
    t->return_addresses[t->asked % 2] = return_address;
    return t->asked++ == t->frames_to_drop ? t->handler : NULL;
}

#define GENERATE(fixture, entry, ...)                \
    do {                                             \
        {                                            \
            STUB_MARK((fixture)->a, "Test", #entry); \
            stub_export((fixture)->a, &t.entry);     \
            __VA_ARGS__;                             \
        }                                            \
        assert_finishes(fixture);                    \
    } while (0)

static inline struct throwing generate_throwing(const struct fixture *f) {
    struct throwing t = {.fixture = f};
    GENERATE(f, thrower, machine_emit_thrower(f->a, f->routines->forward_exception));
    GENERATE(f, inner, machine_emit_relay(f->a, t.thrower));
    GENERATE(f, outer, machine_emit_relay(f->a, t.inner));
    GENERATE(f, handler, machine_emit_handler(f->a));
    return t;
}

/* The result, which is `t` itself where none is stored. */
static inline void *throw_through(struct throwing *t, stub_code entry_point, void *exception) {
    union stub_value result = {.as_object = t};
    t->asked = 0;
    t->thread.pending_exception = NULL;
    t->fixture->routines->call_stub(NULL, &result, STUB_TYPE_OBJECT, exception, entry_point, NULL,
                                    0, &t->thread);
    return result.as_object;
}
