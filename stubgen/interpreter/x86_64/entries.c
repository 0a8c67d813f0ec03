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
 * its method, and from there straight to the calling method. The unwind rules say the same. */
#include "stubgen/interpreter/x86_64/templates.h"

/* What call_stub calls: (const struct outermost_call *, the last argument, the interpreter) */
static void call_entry(struct masm *a, const struct template_context *t) {
    CODELET_MARK(a, "call_entry");
    LABEL(next_slot);
    LABEL(copied);
    stub_export(a, &t->interpreter->call_entry);
    ASM(enter);
    ASM(movq, thread, arg2);
    ASM(movq, cp_cache, in_thread(cp_cache));
    ASM(xorl, bcp, bcp);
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
    ASM(call, t->shared.method_entry);

    ASM(incrementq, rsp, method->max_locals * SLOT);
    ASM(popq, bcp);
    if (!result.is_array)
        stubgen_x64_narrow(a, result.element);
    stubgen_x64_return_to_caller(a, stubgen_java_tos_state(result), method->parameter_slots);
}
