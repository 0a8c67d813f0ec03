/* Wraps each template in its symbols, its entries and its dispatch. */
#include "stubgen/interpreter/generator.h"

static void generate_and_dispatch(const struct template_context *t) {
    const struct bytecode *bytecode = t->bytecode;
    if (t->interpreter->counts_bytecodes)
        stubgen_java_templates->count(t, &t->interpreter->counts[t->is_wide][t->opcode]);
    stubgen_java_templates->body(t);
    if (bytecode->out != SELF)
        stubgen_java_templates->dispatch_next(
            t, bytecode->out, t->is_wide ? wide_length(bytecode) : bytecode->length);
}

/* A separate symbol, so that every execution passes the first byte of the template's own. */
static void generate_lead_in(const struct template_context *t) {
    STUB_MARK_WITH(t->a, "InterpreterLeadIn", t->bytecode->name,
                   STUB_INTERPRETER | STUB_FALLS_THROUGH);
    stubgen_java_templates->lead_in(t);
}

static void generate_template(const struct template_context *t) {
    generate_lead_in(t);
    CODELET_MARK(t->a, t->bytecode->name);
    masm_bind(t->a, t->entries[t->opcode][t->bytecode->in]);
    generate_and_dispatch(t);
}

static void generate_wide_template(const struct template_context *t) {
    CODELET_MARK(t->a, t->bytecode->wide_name);
    stub_export(t->a, &t->interpreter->wide_dispatch[t->opcode]);
    generate_and_dispatch(t);
}

static void generate_intrinsic(const struct template_context *t,
                               const struct java_intrinsic *intrinsic) {
    const struct stub_class *loaded = t->interpreter->loaded;
    CODELET_MARK(t->a, intrinsic->codelet);
    for (size_t i = 0; i < loaded->constant_count; i++) {
        if (loaded->constants[i].intrinsic == intrinsic)
            stub_export(t->a, &t->interpreter->cp_cache[i].entry);
    }
    stubgen_java_templates->intrinsic(t, intrinsic);
}

static void generate_method(const struct template_context *t, size_t index) {
    const struct java_method *method = &t->interpreter->loaded->methods[index];
    STUB_MARK(t->a, NULL, method->public.symbol);
    stub_export(t->a, &t->interpreter->method_entries[index]);
    stubgen_java_templates->method(t, method);
}

static void declare_entries(struct template_context *t) {
    static const char *const state_names[] = {"vtos", "itos", "ltos", "ftos", "dtos", "atos"};
    for (enum opcode opcode = 0; opcode < OPCODE_COUNT; opcode++) {
        for (enum tos_state state = VTOS; state < TOS_STATES; state++) {
            if (!can_enter(&classfile_bytecodes[opcode], state))
                continue;
            t->entries[opcode][state] = masm_label_new(t->a, state_names[state]);
            masm_export(t->a, t->entries[opcode][state], &t->interpreter->dispatch[state][opcode]);
        }
    }
}

void stubgen_java_generate(struct masm *a, struct stub_interpreter *interpreter,
                           struct frame_ranges *frames) {
#define SHARED(name) .shared.name = masm_label_new(a, #name)
    struct template_context t = {
        a,
        interpreter,
        frames,
        SHARED(method_entry),
        SHARED(throw_exception),
        SHARED(throw_division_by_zero),
        SHARED(throw_null_array),
        SHARED(throw_bad_index),
        SHARED(throw_stack_overflow),
    };
    declare_entries(&t);
    stubgen_java_templates->shared(&t);
    for (t.opcode = 0; t.opcode < OPCODE_COUNT; t.opcode++) {
        t.bytecode = &classfile_bytecodes[t.opcode];
        t.is_wide = false;
        if (t.bytecode->kind != KIND_UNSUPPORTED)
            generate_template(&t);
        t.is_wide = true;
        if (has_wide_form(t.bytecode))
            generate_wide_template(&t);
    }
    for (size_t i = 0; i < INTRINSIC_COUNT; i++)
        generate_intrinsic(&t, &stubgen_java_intrinsics[i]);
    for (size_t i = 0; i < interpreter->loaded->method_count; i++) {
        if (!interpreter->loaded->methods[i].blocked_by)
            generate_method(&t, i);
    }
    stubgen_java_frames_end(frames, a);
}
