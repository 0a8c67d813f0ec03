/* What the portable tests need from PROCESSOR/machine.c. */
#pragma once

#include <ucontext.h>

#include <stubscope/stub_routines.h>

/* ---- Single-stepping ---- */

typedef void step_visitor(const ucontext_t *context);

/* Runs `run`, which calls one stub once. From a signal handler, calls `visit` before each
 * instruction of the generator's stubs, at least the first time that it runs, and perhaps before
 * others. A stop() ends the run, once its trap has been visited. */
void machine_step_through(const struct stubgen *generator, void (*run)(void), step_visitor *visit);

uintptr_t machine_pc(const ucontext_t *context);
/* A return's includes the padding behind it. */
size_t machine_instruction_length(const struct stub_descriptor *stub, size_t offset);

enum {
    MOST_KEPT_REGISTERS = 20
};

/* A frame, as an unwinder must find it. */
struct frame_state {
    uintptr_t pc;
    uintptr_t stack_pointer;
    size_t kept_count;
    struct {
        int dwarf_register;
        uintptr_t value;
    } kept[MOST_KEPT_REGISTERS];
};

/* The caller's frame, by the calling convention alone, at the first instruction of a function. */
struct frame_state machine_caller(const ucontext_t *context);

/* ---- Bodies for open marks, with unwind rules ----
 * The first two are entry points, as call_stub calls them. */

/* Spoils every register that an entry point may, and throws its `method` argument. */
void machine_emit_thrower(struct masm *a, stub_code forward_exception);
/* Builds a frame, calls `callee` with the same arguments, and returns its result. */
void machine_emit_relay(struct masm *a, stub_code callee);
/* A handler for a relay's frame, which makes the relay return the exception. */
void machine_emit_handler(struct masm *a);
