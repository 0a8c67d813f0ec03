/* The interface between the portable generator and a processor's templates. */
#pragma once

#include "stubgen/interpreter/frames.h"
#include "stubgen/interpreter/successors.h"

/* Code that templates jump to. */
struct shared_labels {
    struct masm_label method_entry;
    struct masm_label throw_exception;
    struct masm_label throw_division_by_zero;
    struct masm_label throw_null_array;
    struct masm_label throw_bad_index;
    struct masm_label throw_stack_overflow;
};

struct template_context {
    struct masm *a;
    struct stub_interpreter *interpreter;
    struct frame_ranges *frames;
    struct shared_labels shared;
    struct masm_label entries[OPCODE_COUNT][TOS_STATES]; /* where can_enter() holds */
    /* The template that is being generated */
    const struct bytecode *bytecode;
    enum opcode opcode;
    bool is_wide;
};

/* Each function emits into a mark that is open, except `shared`, which opens its own. */
struct template_set {
    void (*shared)(const struct template_context *t);
    /* Binds the template's entries other than that of its input state, and falls into that. */
    void (*lead_in)(const struct template_context *t);
    void (*count)(const struct template_context *t, const uint64_t *counter);
    /* A wide template is entered in VTOS, and has no lead-in. */
    void (*body)(const struct template_context *t);
    void (*dispatch_next)(const struct template_context *t, enum tos_state state, uint32_t step);
    void (*intrinsic)(const struct template_context *t, const struct java_intrinsic *intrinsic);
    void (*method)(const struct template_context *t, const struct java_method *method);
};

/* NULL on a processor without templates. */
extern const struct template_set *const stubgen_java_templates;

#define CODELET_MARK(a, name) STUB_MARK_WITH(a, "Interpreter", name, STUB_INTERPRETER)

/* Verified code reaches a template with nothing cached, or with what it takes; one that takes
 * nothing spills whatever is cached. */
static inline bool can_enter(const struct bytecode *bytecode, enum tos_state state) {
    return bytecode->kind != KIND_UNSUPPORTED &&
           (bytecode->in == VTOS || state == VTOS || state == bytecode->in);
}

/* Queues the whole interpreter. The commit fills in its tables and entry points. */
void stubgen_java_generate(struct masm *a, struct stub_interpreter *interpreter,
                           struct frame_ranges *frames);
