/* Into generated code and out of it: call_stub, the exception stubs, and adapters. */
#include <stubscope/aarch64/shorthand.h>

#include "stubgen/routines/calling_convention.h"

/* call_stub's frame, from fp. The parameters lie below it, the first one highest. */
enum {
    /* 8: return address; 0: the caller's fp */
    SAVED_X19 = -80, /* and up to x28 */
    SAVED_D8 = -144, /* and up to d15 */
    RESULT = -152,
    CALL_WRAPPER = -160,
    THREAD = -168,
    RESULT_TYPE = -176,
    SAVED_FPCR = -184,
    FRAME_SIZE = 192,
};

enum {
    SLOT = sizeof(union stub_value),
    PENDING_EXCEPTION = offsetof(struct stub_thread, pending_exception),
    FIND_HANDLER = offsetof(struct stub_thread, find_handler),
};

static const struct a64_gpr thread = {28};

static void store_result(struct masm *a, enum stub_type type, struct a64_mem result) {
    /* C leaves the bits of a register above a narrow value undefined. */
    if (type == STUB_TYPE_BOOLEAN)
        ASM(uxtb, x0, x0);
    else if (type == STUB_TYPE_BYTE)
        ASM(sxtbw, x0, x0);
    else if (type == STUB_TYPE_CHAR)
        ASM(uxth, x0, x0);
    else if (type == STUB_TYPE_SHORT)
        ASM(sxthw, x0, x0);

    if (type == STUB_TYPE_FLOAT)
        ASM(strs, v0, result);
    else if (type == STUB_TYPE_DOUBLE)
        ASM(strd, v0, result);
    else if (type == STUB_TYPE_LONG || type == STUB_TYPE_OBJECT)
        ASM(str, x0, result);
    else
        ASM(strw, x0, result);
}

static void push_parameters(struct masm *a, struct a64_gpr parameters, struct a64_gpr count) {
    LABEL(next_parameter);
    LABEL(pushed);
    ASM(cbz, count, pushed);
    ASM(comment, "an odd count gets a slot of padding, to align sp");
    ASM(sub, x9, sp, lsl(count, 3));
    ASM(and, sp, x9, -16);
    ASM(bind, next_parameter);
    ASM(ldr, x9, mem_post(parameters, SLOT));
    ASM(sub, count, count, 1);
    ASM(str, x9, mem_index(sp, count, 3));
    ASM(cbnz, count, next_parameter);
    ASM(bind, pushed);
}

static void store_result_by_type(struct masm *a) {
    struct masm_label cases[STUB_TYPE_OBJECT + 1];
    LABEL(stored);
    ASM(ldr, x1, mem(fp, RESULT));
    ASM(ldrw, x2, mem(fp, RESULT_TYPE));
    for (enum stub_type type = STUB_TYPE_OBJECT; type > STUB_TYPE_VOID; type--) {
        cases[type] = label_for_type(a, type);
        ASM(cmpw, x2, type);
        ASM(bcond, CC_EQ, cases[type]);
    }
    for (enum stub_type type = STUB_TYPE_OBJECT; type > STUB_TYPE_VOID; type--) {
        ASM(b, stored);
        ASM(bind, cases[type]);
        store_result(a, type, mem(x1, 0));
    }
    ASM(bind, stored);
}

/* A write to FPCR drains the pipeline on many cores, so one that changes nothing is left out. */
static void set_fpcr(struct masm *a, struct a64_gpr wanted, struct a64_gpr old) {
    LABEL(fpcr_is_set);
    ASM(mrs, old, A64_FPCR);
    ASM(cmp, old, wanted);
    ASM(bcond, CC_EQ, fpcr_is_set);
    ASM(msr, A64_FPCR, wanted);
    ASM(bind, fpcr_is_set);
}

/* Beside its three C arguments, the entry point finds the method in x19, the last parameter's
 * address in x20 and the thread in x28. */
void stubgen_emit_call_stub(struct masm *a, struct masm_label return_address) {
    const struct a64_gpr method = arg3, entry_point = arg4, parameters = arg5, count = arg6;
    ASM(enter);
    ASM(sub, sp, sp, FRAME_SIZE);
    ASM(stp, arg0, arg1, mem(fp, CALL_WRAPPER));
    ASM(stp, arg2, arg7, mem(fp, RESULT_TYPE));

    ASM(comment, "save the caller's state, and round to nearest with every exception masked");
    for (int i = 0; i < 10; i += 2)
        ASM(save, gpr(19 + i), gpr(20 + i), SAVED_X19 + i * SLOT);
    for (int i = 0; i < 8; i += 2)
        ASM(save, vreg(8 + i), vreg(9 + i), SAVED_D8 + i * SLOT);
    set_fpcr(a, zr, x9);
    ASM(str, x9, mem(fp, SAVED_FPCR));

    push_parameters(a, parameters, count);
    ASM(comment, "call the entry point");
    ASM(mov, x19, method);
    ASM(mov, x20, sp);
    ASM(mov, thread, arg7);
    ASM(mov, arg0, x19);
    ASM(mov, arg1, x20);
    ASM(mov, arg2, thread);
    ASM(blr, entry_point);

    ASM(bind, return_address);
    ASM(comment, "store the result");
    store_result_by_type(a);
    ASM(comment, "restore the caller's state");
    ASM(ldr, x10, mem(fp, SAVED_FPCR));
    set_fpcr(a, x10, x9);
    for (int i = 0; i < 10; i += 2)
        ASM(restore, gpr(19 + i), gpr(20 + i), SAVED_X19 + i * SLOT);
    for (int i = 0; i < 8; i += 2)
        ASM(restore, vreg(8 + i), vreg(9 + i), SAVED_D8 + i * SLOT);
    ASM(leave_and_return);
}

/* The handler of call_stub's frame. Like any handler it is jumped to with the exception in x0, its
 * frame in fp, and the address that the callee would have returned to in lr. */
void stubgen_emit_catch_exception(struct masm *a) {
    ASM(ldr, x1, mem(fp, THREAD));
    ASM(str, x0, mem(x1, PENDING_EXCEPTION));
    ASM(comment, "there is no result to store");
    _Static_assert(STUB_TYPE_VOID == 0, "the store below uses zr");
    ASM(str, zr, mem(fp, RESULT_TYPE));
    ASM(ret);
}

/* Jumped to in place of a return: the thrower has left its frame, x28 is the thread, and that holds
 * the exception. Jumps to the handler of the nearest frame that has one. */
void stubgen_emit_forward_exception(struct masm *a, struct masm_label call_stub_return_address,
                                    struct masm_label catch_exception) {
    const struct a64_gpr handler = x16;
    LABEL(next_frame);
    LABEL(ask_runtime);
    LABEL(drop_frame);
    LABEL(found);
    LABEL(nothing_pending);
    ASM(ldr, x0, mem(thread, PENDING_EXCEPTION));
    ASM(cbz, x0, nothing_pending);

    ASM(bind, next_frame);
    ASM(adr, x0, call_stub_return_address);
    ASM(cmp, lr, x0);
    ASM(bcond, CC_NE, ask_runtime);
    ASM(adr, handler, catch_exception);
    ASM(bind, found);
    ASM(ldr, x0, mem(thread, PENDING_EXCEPTION));
    ASM(str, zr, mem(thread, PENDING_EXCEPTION));
    ASM(br, handler);

    ASM(bind, ask_runtime);
    ASM(ldr, x9, mem(thread, FIND_HANDLER));
    ASM(cbz, x9, drop_frame);
    ASM(mov, arg0, thread);
    ASM(mov, arg1, lr);
    ASM(mov, arg2, fp);
    ASM(enter);
    ASM(blr, x9);
    ASM(leave);
    ASM(mov, handler, x0);
    ASM(cbnz, handler, found);

    ASM(bind, drop_frame);
    ASM(leave);
    ASM(b, next_frame);

    ASM(bind, nothing_pending);
    ASM(stop, "forward_exception without a pending exception");
}

static void load_integer(struct masm *a, enum stub_type type, struct a64_gpr to,
                         struct a64_mem from) {
    if (type == STUB_TYPE_BOOLEAN)
        ASM(ldrb, to, from);
    else if (type == STUB_TYPE_BYTE)
        ASM(ldrsbw, to, from);
    else if (type == STUB_TYPE_CHAR)
        ASM(ldrh, to, from);
    else if (type == STUB_TYPE_SHORT)
        ASM(ldrshw, to, from);
    else if (type == STUB_TYPE_INT || type == STUB_TYPE_FLOAT)
        ASM(ldrw, to, from);
    else
        ASM(ldr, to, from);
}

/* void (stub_code function, const union stub_value *parameters, union stub_value *result) */
void stubgen_emit_adapter(struct masm *a, const struct signature *signature) {
    const struct a64_gpr function = x9, parameters = x10, passing = x11;
    const struct a64_mem saved_result = mem(fp, -SLOT);
    struct argument_layout layout =
        lay_out_arguments(signature, A64_INTEGER_ARGUMENTS, A64_FLOAT_ARGUMENTS);
    ASM(enter);
    ASM(sub, sp, sp, (layout.stack_slots + 2) / 2 * 2 * SLOT);
    ASM(str, arg2, saved_result);
    ASM(mov, function, arg0);
    ASM(mov, parameters, arg1);

    ASM(comment, "each parameter to its place in the C calling convention");
    for (size_t i = 0; i < signature->count; i++) {
        struct argument argument = layout.arguments[i];
        struct a64_mem parameter = mem(parameters, i * SLOT);
        if (argument.is_on_stack) {
            load_integer(a, argument.type, passing, parameter);
            ASM(str, passing, mem(sp, argument.index * SLOT));
        } else if (argument.type == STUB_TYPE_FLOAT) {
            ASM(ldrs, vreg(argument.index), parameter);
        } else if (argument.type == STUB_TYPE_DOUBLE) {
            ASM(ldrd, vreg(argument.index), parameter);
        } else {
            load_integer(a, argument.type, a64_argument(argument.index), parameter);
        }
    }
    ASM(blr, function);
    if (signature->result.element != STUB_TYPE_VOID) {
        ASM(ldr, x1, saved_result);
        store_result(a, value_type(signature->result), mem(x1, 0));
    }
    ASM(leave_and_return);
}
