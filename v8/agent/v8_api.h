/* The part of V8's public C++ interface that the agent uses. It is the same in node 18 to 26. Each
 * function is NULL in a program that lacks it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct isolate;

/* v8::JitCodeEvent */
struct code_event {
    enum {
        CODE_ADDED,
        CODE_MOVED
    } type;
    enum {
        BYTE_CODE,
        JIT_CODE,
        WASM_CODE
    } code_type;
    const uint8_t *start;
    size_t size;
    const uintptr_t *function; /* a handle of its SharedFunctionInfo; or NULL */
    const void *unused[2];
    union {
        struct {
            const char *name; /* not terminated */
            size_t name_length;
        };
        const uint8_t *new_start;
    };
};

enum code_event_options {
    REPORT_EXISTING_CODE = 1
};

typedef void code_event_fn(const struct code_event *event);
typedef void interrupt_fn(struct isolate *isolate, void *context);

#define V8_FUNCTION(symbol) __asm__(symbol) __attribute__((weak, visibility("default")))

const char *v8_version(void) V8_FUNCTION("_ZN2v82V810GetVersionEv");
/* NULL if the thread has entered none. */
struct isolate *v8_current_isolate(void) V8_FUNCTION("_ZN2v87Isolate13TryGetCurrentEv");
void v8_request_interrupt(struct isolate *isolate, interrupt_fn *callback, void *context)
    V8_FUNCTION("_ZN2v87Isolate16RequestInterruptEPFvPS0_PvES2_");
void v8_set_code_event_handler(struct isolate *isolate, enum code_event_options options,
                               code_event_fn *handler)
    V8_FUNCTION("_ZN2v87Isolate22SetJitCodeEventHandlerENS_19JitCodeEventOptionsEPFvPKNS_"
                "12JitCodeEventEE");
