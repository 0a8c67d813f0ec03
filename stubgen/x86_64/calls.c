/* Into generated code and out of it: call_stub, the exception stubs, and adapters. */
#include <stubscope/x86_64/shorthand.h>

#include "stubgen/routines/calling_convention.h"

/* call_stub's frame, from rbp. The parameters lie below it, the first one highest. */
enum {
    THREAD = 24,
    PARAMETER_COUNT = 16,
    /* 8: return address; 0: the caller's rbp; -8 to -40: rbx and r12 to r15 */
    CALL_WRAPPER = -48,
    RESULT = -56,
    RESULT_TYPE = -64,
    SAVED_MXCSR = -72,
    SAVED_X87_CONTROL = -80,
    FRAME_SIZE = 80,
};

enum {
    SLOT = sizeof(union stub_value),
    PENDING_EXCEPTION = offsetof(struct stub_thread, pending_exception),
    FIND_HANDLER = offsetof(struct stub_thread, find_handler),
    X87_EXCEPTION_MASKS = 0x3f,
};

static const struct x64_gpr callee_saved[] = {
    {X64_RBX}, {X64_R12}, {X64_R13}, {X64_R14}, {X64_R15}};
#define CALLEE_SAVED_COUNT ((int)(sizeof callee_saved / sizeof *callee_saved))

/* C leaves the bits of a register above a narrow value undefined. */
#define WIDEN(type, to, from)                            \
    ((type) == STUB_TYPE_BOOLEAN ? ASM(movzbl, to, from) \
     : (type) == STUB_TYPE_BYTE  ? ASM(movsbl, to, from) \
     : (type) == STUB_TYPE_CHAR  ? ASM(movzwl, to, from) \
                                 : ASM(movswl, to, from))

static bool is_narrow(enum stub_type type) {
    return type >= STUB_TYPE_BOOLEAN && type < STUB_TYPE_INT;
}

static void store_result(struct masm *a, enum stub_type type, struct x64_mem result) {
    if (is_narrow(type))
        WIDEN(type, rax, rax);
    if (type == STUB_TYPE_FLOAT)
        ASM(movss, result, xmm0);
    else if (type == STUB_TYPE_DOUBLE)
        ASM(movsd, result, xmm0);
    else if (type == STUB_TYPE_LONG || type == STUB_TYPE_OBJECT)
        ASM(movq, result, rax);
    else
        ASM(movl, result, rax);
}

static void push_parameters(struct masm *a, struct x64_gpr parameters) {
    const struct x64_gpr count = r10;
    LABEL(next_parameter);
    LABEL(pushed);
    ASM(movq, count, mem(rbp, PARAMETER_COUNT));
    ASM(comment, "an odd count gets a slot of padding, to align the call");
    ASM(movl, rax, count);
    ASM(andl, rax, 1);
    ASM(shll, rax, 3);
    ASM(subq, rsp, rax);
    ASM(testq, count, count);
    ASM(jccb, CC_ZERO, pushed);
    ASM(bind, next_parameter);
    ASM(pushq, mem(parameters, 0));
    ASM(addq, parameters, SLOT);
    ASM(decq, count);
    ASM(jcc, CC_NOT_ZERO, next_parameter);
    ASM(bind, pushed);
}

static void store_result_by_type(struct masm *a) {
    struct masm_label cases[STUB_TYPE_OBJECT + 1];
    LABEL(stored);
    ASM(movq, rdi, mem(rbp, RESULT));
    ASM(movl, rsi, mem(rbp, RESULT_TYPE));
    for (enum stub_type type = STUB_TYPE_OBJECT; type > STUB_TYPE_VOID; type--) {
        cases[type] = label_for_type(a, type);
        ASM(cmpl, rsi, type);
        ASM(jccb, CC_EQUAL, cases[type]);
    }
    for (enum stub_type type = STUB_TYPE_OBJECT; type > STUB_TYPE_VOID; type--) {
        ASM(jmpb, stored);
        ASM(bind, cases[type]);
        store_result(a, type, mem(rdi, 0));
    }
    ASM(bind, stored);
}

/* C expects the same rounding mode and exception masks in SSE and in the x87. */
static void set_default_floating_point(struct masm *a) {
    static const uint32_t mxcsr = 0x1f80;
    static const uint16_t x87_control = 0x37f;
    ASM(stmxcsr, mem(rbp, SAVED_MXCSR));
    ASM(fnstcw, mem(rbp, SAVED_X87_CONTROL));
    ASM(ldmxcsr, mem_label(masm_data(a, &mxcsr, sizeof mxcsr)));
    ASM(fldcw, mem_label(masm_data(a, &x87_control, sizeof x87_control)));
}

static void restore_floating_point(struct masm *a) {
    LABEL(nothing_to_trap);
    ASM(ldmxcsr, mem(rbp, SAVED_MXCSR));
    ASM(comment, "the x87 traps once an exception that it has seen is unmasked");
    ASM(movzwl, rcx, mem(rbp, SAVED_X87_CONTROL));
    ASM(notl, rcx);
    ASM(testl, rcx, X87_EXCEPTION_MASKS);
    ASM(jccb, CC_ZERO, nothing_to_trap);
    ASM(fnclex);
    ASM(bind, nothing_to_trap);
    ASM(fldcw, mem(rbp, SAVED_X87_CONTROL));
}

/* Beside its three C arguments, the entry point finds the method in rbx, the last parameter's
 * address in r13 and the thread in r15. */
void stubgen_emit_call_stub(struct masm *a, struct masm_label return_address) {
    const struct x64_gpr method = arg3, entry_point = arg4, parameters = arg5;
    ASM(enter);
    ASM(subq, rsp, FRAME_SIZE);
    ASM(movq, mem(rbp, CALL_WRAPPER), arg0);
    ASM(movq, mem(rbp, RESULT), arg1);
    ASM(movl, mem(rbp, RESULT_TYPE), arg2);

    ASM(comment, "save the caller's state, and round to nearest with every exception masked");
    for (int i = 0; i < CALLEE_SAVED_COUNT; i++)
        ASM(save, callee_saved[i], -SLOT * (i + 1));
    set_default_floating_point(a);

    push_parameters(a, parameters);
    ASM(comment, "call the entry point");
    ASM(movq, rbx, method);
    ASM(movq, r13, rsp);
    ASM(movq, r15, mem(rbp, THREAD));
    ASM(movq, arg0, rbx);
    ASM(movq, arg1, r13);
    ASM(movq, arg2, r15);
    ASM(call, entry_point);

    ASM(bind, return_address);
    ASM(comment, "store the result");
    store_result_by_type(a);
    ASM(comment, "restore the caller's state");
    restore_floating_point(a);
    for (int i = 0; i < CALLEE_SAVED_COUNT; i++)
        ASM(restore, callee_saved[i], -SLOT * (i + 1));
    ASM(leave_and_return);
}

/* The handler of call_stub's frame. Like any handler it is jumped to with the exception in rax, its
 * frame in rbp, and the address that the callee would have returned to on top of the stack. */
void stubgen_emit_catch_exception(struct masm *a) {
    ASM(movq, rcx, mem(rbp, THREAD));
    ASM(movq, mem(rcx, PENDING_EXCEPTION), rax);
    ASM(comment, "there is no result to store");
    ASM(movl, mem(rbp, RESULT_TYPE), STUB_TYPE_VOID);
    ASM(ret, 0);
}

/* Jumped to in place of a return: the thrower has left its frame, r15 is the thread, and that holds
 * the exception. Jumps to the handler of the nearest frame that has one. */
void stubgen_emit_forward_exception(struct masm *a, struct masm_label call_stub_return_address,
                                    struct masm_label catch_exception) {
    const struct x64_gpr thread = r15, handler = r10;
    LABEL(next_frame);
    LABEL(ask_runtime);
    LABEL(drop_frame);
    LABEL(found);
    LABEL(nothing_pending);
    ASM(cmpq, mem(thread, PENDING_EXCEPTION), 0);
    ASM(jccb, CC_EQUAL, nothing_pending);

    ASM(bind, next_frame);
    ASM(leaq, rax, mem_label(call_stub_return_address));
    ASM(cmpq, mem(rsp, 0), rax);
    ASM(jccb, CC_NOT_EQUAL, ask_runtime);
    ASM(leaq, handler, mem_label(catch_exception));
    ASM(bind, found);
    ASM(movq, rax, mem(thread, PENDING_EXCEPTION));
    ASM(movq, mem(thread, PENDING_EXCEPTION), 0);
    ASM(jmp, handler);

    ASM(bind, ask_runtime);
    ASM(movq, rax, mem(thread, FIND_HANDLER));
    ASM(testq, rax, rax);
    ASM(jccb, CC_ZERO, drop_frame);
    ASM(enter);
    ASM(andq, rsp, -16);
    ASM(movq, arg0, thread);
    ASM(movq, arg1, mem(rbp, 8));
    ASM(movq, arg2, mem(rbp, 0));
    ASM(call, rax);
    ASM(leave);
    ASM(movq, handler, rax);
    ASM(testq, handler, handler);
    ASM(jcc, CC_NOT_ZERO, found);

    ASM(bind, drop_frame);
    ASM(leave);
    ASM(jmp, next_frame);

    ASM(bind, nothing_pending);
    ASM(stop, "forward_exception without a pending exception");
}

static void load_integer(struct masm *a, enum stub_type type, struct x64_gpr to,
                         struct x64_mem from) {
    if (is_narrow(type))
        WIDEN(type, to, from);
    else if (type == STUB_TYPE_INT || type == STUB_TYPE_FLOAT)
        ASM(movl, to, from);
    else
        ASM(movq, to, from);
}

/* void (stub_code function, const union stub_value *parameters, union stub_value *result) */
void stubgen_emit_adapter(struct masm *a, const struct signature *signature) {
    const struct x64_gpr function = r11, parameters = r10;
    const struct x64_mem saved_result = mem(rbp, -SLOT);
    struct argument_layout layout =
        lay_out_arguments(signature, X64_INTEGER_ARGUMENTS, X64_FLOAT_ARGUMENTS);
    ASM(enter);
    ASM(subq, rsp, (layout.stack_slots + 2) / 2 * 2 * SLOT);
    ASM(movq, saved_result, arg2);
    ASM(movq, function, arg0);
    ASM(movq, parameters, arg1);

    ASM(comment, "each parameter to its place in the C calling convention");
    for (size_t i = 0; i < signature->count; i++) {
        struct argument argument = layout.arguments[i];
        struct x64_mem parameter = mem(parameters, (int64_t)i * SLOT);
        if (argument.is_on_stack) {
            load_integer(a, argument.type, rax, parameter);
            ASM(movq, mem(rsp, (int64_t)argument.index * SLOT), rax);
        } else if (argument.type == STUB_TYPE_FLOAT) {
            ASM(movss, xmm(argument.index), parameter);
        } else if (argument.type == STUB_TYPE_DOUBLE) {
            ASM(movsd, xmm(argument.index), parameter);
        } else {
            load_integer(a, argument.type, x64_argument(argument.index), parameter);
        }
    }
    ASM(comment, "a variadic function reads the count of vector arguments");
    ASM(movl, rax, layout.floats);
    ASM(call, function);
    if (signature->result.element != STUB_TYPE_VOID) {
        ASM(movq, rcx, saved_result);
        store_result(a, value_type(signature->result), mem(rcx, 0));
    }
    ASM(leave_and_return);
}
