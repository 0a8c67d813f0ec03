/* Into the interpreter, from method to method, and out of it with an exception.
 *
 *     | arguments, the first highest | the caller's operand stack
 *     | return address               | in invokestatic or call_entry
 *     | the caller's bcp             | \
 *     | locals, the first lowest     |  } pushed by Class.method
 *     | return address               | /  in Class.method
 *     | the caller's rbp             | <- rbp, pushed by method_entry
 *     | operand stack                |
 *
 * Only the second return address is on the chain of rbp. So a stack walker goes from a template to
 * its method, and from there straight to the calling method. The unwind rules say the same.
 *
 * While Class.method runs, rbp is still its caller's. So for a profiler that reads frames, each
 * frame runs the method of one bcp: a template's is in the register, and an entry's is the saved.
 */
#include "stubgen/interpreter/x86_64/templates.h"

static void bcp_is_in_register(const struct template_context *t) {
    /* DWARF numbers r8 to r15 as the processor does. */
    struct perfmap_word word = {.place = PERFMAP_WORD_IN_REGISTER, .reg = X64_R13};
    stubgen_java_frames_add(t->frames, t->a, word, 0);
}

static void bcp_is_saved(const struct template_context *t, int32_t slots_from_top) {
    struct perfmap_word word = {
        .place = PERFMAP_WORD_ON_STACK, .reg = PERFMAP_REG_SP, .offset = slots_from_top * SLOT};
    stubgen_java_frames_add(t->frames, t->a, word, PERFMAP_INTERPRETER_CALL_SITE);
}

/* What call_stub calls: (const struct outermost_call *, the last argument, the interpreter) */
static void call_entry(struct masm *a, const struct template_context *t) {
    CODELET_MARK(a, "call_entry");
    LABEL(next_slot);
    LABEL(copied);
    stub_export(a, &t->interpreter->call_entry);
    ASM(enter);
    ASM(movq, thread, arg2);
    ASM(movq, cp_cache, in_thread(cp_cache));
    ASM(leaq, bcp, in_thread(call_entry));
    ASM(movq, rcx, mem(arg0, offsetof(struct outermost_call, slots)));
    ASM(bind, next_slot);
    ASM(subq, rcx, 1);
    ASM(jccb, CC_CARRY, copied);
    ASM(pushq, mem_index(arg1, rcx, SLOT));
    ASM(jmp, next_slot);
    ASM(bind, copied);
    ASM(call, mem(arg0, offsetof(struct outermost_call, entry)));
    ASM(leave_and_return);
}

static void method_entry(struct masm *a, const struct template_context *t) {
    CODELET_MARK(a, "method_entry");
    stub_export(a, &t->interpreter->method_entry);
    bcp_is_in_register(t);
    ASM(bind, t->shared.method_entry);
    ASM(enter);
    stubgen_x64_dispatch_next(t, VTOS, 0);
}

static void throw_exception(struct masm *a, const struct template_context *t) {
    CODELET_MARK(a, "throw_exception");
    ASM(inside_frame);
    ASM(bind, t->shared.throw_exception);
    ASM(movq, arg1, rbp);
    ASM(movq, arg2, bcp);
    call_runtime(a, stubgen_java_record_stack);
    ASM(leave);
    ASM(jump_far, t->interpreter->routines->forward_exception);
}

static void throw_stub(const struct template_context *t, const char *name, struct masm_label entry,
                       stub_code raise) {
    struct masm *a = t->a;
    CODELET_MARK(a, name);
    ASM(inside_frame);
    ASM(bind, entry);
    call_runtime(MASM_HERE(a), raise);
    ASM(jmp, t->shared.throw_exception);
}

void stubgen_x64_shared(const struct template_context *t) {
#define THROW_STUB(fault) \
    throw_stub(t, "throw_" #fault, t->shared.throw_##fault, (stub_code)stubgen_java_raise_##fault)
    call_entry(t->a, t);
    method_entry(t->a, t);
    throw_exception(t->a, t);
    THROW_STUB(division_by_zero);
    THROW_STUB(null_array);
    THROW_STUB(bad_index);
    THROW_STUB(stack_overflow);
}

static void push_zeros(struct masm *a, uint32_t count) {
    enum {
        MAX_UNROLLED = 16
    };
    if (count <= MAX_UNROLLED) {
        for (uint32_t i = 0; i < count; i++)
            ASM(pushq, 0);
        return;
    }
    LABEL(next_local);
    ASM(movl, rcx, count);
    ASM(bind, next_local);
    ASM(pushq, 0);
    ASM(decl, rcx);
    ASM(jcc, CC_NOT_ZERO, next_local);
}

void stubgen_x64_return_to_caller(struct masm *a, enum tos_state result, uint32_t argument_slots) {
    ASM(leaq, next_table, mem(thread, table_offset(result)));
    ASM(ret, argument_slots * SLOT);
}

void stubgen_x64_method(const struct template_context *t, const struct java_method *method) {
    struct masm *a = t->a;
    struct stub_java_type result = method->public.result;
    int64_t frame_bytes = (int64_t)sizeof(struct interpreter_frame) +
                          (method->max_locals + method->max_stack) * (int64_t)SLOT;
    ASM(inside_frame);
    ASM(pushq, bcp);
    ASM(leaq, rax, mem(rsp, -frame_bytes));
    ASM(cmpq, rax, in_thread(stack_limit));
    ASM(jcc, CC_BELOW, t->shared.throw_stack_overflow);

    ASM(comment, "the locals: zeros, then the arguments from the last");
    uint32_t zeros = method->max_locals - method->parameter_slots;
    push_zeros(a, zeros);
    for (uint32_t i = 0; i < method->parameter_slots; i++)
        ASM(pushq, stack_slot(zeros + 2 + 2 * i));
    ASM(load_address, bcp, method->code);
    bcp_is_saved(t, method->max_locals);
    ASM(call, t->shared.method_entry);

    ASM(incrementq, rsp, method->max_locals * SLOT);
    bcp_is_saved(t, 0);
    ASM(popq, bcp);
    bcp_is_in_register(t);
    if (!result.is_array)
        stubgen_x64_narrow(a, result.element);
    stubgen_x64_return_to_caller(a, stubgen_java_tos_state(result), method->parameter_slots);
}
