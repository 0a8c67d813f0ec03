/* The registers and helpers of the x86-64 templates.
 *
 *   rax    the top of the stack in ITOS (its low half), LTOS and ATOS
 *   xmm0   the top of the stack in FTOS and DTOS
 *   rsp    the rest of the operand stack; a long or a double lies in both of its slots
 *   rbp    a struct interpreter_frame
 *   rbx, rcx, rdx, rsi, rdi, r8 to r11, xmm1   scratch
 *
 * A method or an intrinsic is called with its arguments on the stack, and pops them. It returns
 * with its result cached, and with the dispatch table of that state in `next_table`. */
#pragma once

#include <stubscope/x86_64/shorthand.h>

#include "stubgen/interpreter/generator.h"

X64_NAME_ struct x64_gpr cp_cache = {X64_R12}, bcp = {X64_R13}, thread = {X64_R15};
X64_NAME_ struct x64_gpr next_table = {X64_RDX};
/* The second and third C arguments, as throw_bad_index passes them on. */
X64_NAME_ struct x64_gpr array = {X64_RSI}, array_index = {X64_RDX};

#define in_thread(member) mem(thread, offsetof(struct stub_interpreter, member))
#define operand(offset) mem(bcp, offset)
#define stack_slot(from_top) mem(rsp, (from_top) * (int64_t)SLOT)

/* The form of an instruction for ints or for longs, and for floats or for doubles. */
#define INTEGER(is_long, mnemonic, ...) \
    ((is_long) ? ASM(mnemonic##q, __VA_ARGS__) : ASM(mnemonic##l, __VA_ARGS__))
#define FLOATING(is_double, mnemonic, ...) \
    ((is_double) ? ASM(mnemonic##sd, __VA_ARGS__) : ASM(mnemonic##ss, __VA_ARGS__))

static inline bool is_floating(enum tos_state state) {
    return state == FTOS || state == DTOS;
}

static inline int64_t table_offset(enum tos_state state) {
    return (int64_t)offsetof(struct stub_interpreter, dispatch) +
           state * (int64_t)sizeof(stub_code[OPCODE_COUNT]);
}

typedef void template_generator(struct masm *a, const struct template_context *t);

template_generator stubgen_x64_constant, stubgen_x64_load_from_cache, stubgen_x64_load,
    stubgen_x64_store, stubgen_x64_iinc, stubgen_x64_array_load, stubgen_x64_array_store,
    stubgen_x64_array_length, stubgen_x64_new_array, stubgen_x64_shuffle, stubgen_x64_putstatic;
template_generator stubgen_x64_integer_operation, stubgen_x64_integer_division, stubgen_x64_shift,
    stubgen_x64_floating_operation, stubgen_x64_floating_remainder, stubgen_x64_negate,
    stubgen_x64_convert, stubgen_x64_lcmp, stubgen_x64_floating_compare;
template_generator stubgen_x64_if, stubgen_x64_goto, stubgen_x64_tableswitch,
    stubgen_x64_lookupswitch, stubgen_x64_return, stubgen_x64_invokestatic, stubgen_x64_wide;

void stubgen_x64_shared(const struct template_context *t);
void stubgen_x64_method(const struct template_context *t, const struct java_method *method);
void stubgen_x64_intrinsic(const struct template_context *t,
                           const struct java_intrinsic *intrinsic);

/* Between the cached top of the stack and memory. */
void stubgen_x64_load_tos(struct masm *a, enum tos_state state, struct x64_mem from);
void stubgen_x64_store_tos(struct masm *a, enum tos_state state, struct x64_mem to);
/* Pops a value of that state into `to`, or into `floating` if it is a float or a double. */
void stubgen_x64_pop(struct masm *a, enum tos_state state, struct x64_gpr to,
                     struct x64_xmm floating);

/* Truncates rax to a type that is narrower than int. */
void stubgen_x64_narrow(struct masm *a, enum stub_type type);
void stubgen_x64_return_to_caller(struct masm *a, enum tos_state result, uint32_t argument_slots);

/* Each jumps to another bytecode's template: the next one, through the table of
 * `state` or through `next_table`, or a branch's target, which bcp points to already. */
void stubgen_x64_dispatch_next(const struct template_context *t, enum tos_state state,
                               uint32_t step);
void stubgen_x64_dispatch_via_table(const struct template_context *t);
void stubgen_x64_dispatch_target(const struct template_context *t);

/* Calls a C function with the interpreter as its first argument. The others are in place. */
#define call_runtime(a, function) stubgen_x64_call_runtime(a, (stub_code)(function))
void stubgen_x64_call_runtime(struct masm *a, stub_code function);
void stubgen_x64_throw_if_pending(const struct template_context *t);
