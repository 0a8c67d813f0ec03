#include "profile/unwind/expression.h"

#include <dwarf.h>

#include "perfmap/debug/dwarf_cursor.h"

#define DEPTH_MAX 16
#define OPERATIONS_MAX 256 /* since branches may loop */

struct machine {
    struct cursor code;
    const uint8_t *start;
    uint64_t values[DEPTH_MAX];
    size_t depth;
    enum step step;
};

static void push(struct machine *machine, uint64_t value) {
    if (machine->depth == DEPTH_MAX)
        machine->step = STEP_FAILED;
    else
        machine->values[machine->depth++] = value;
}

static uint64_t pick(struct machine *machine, size_t index) {
    if (index < machine->depth)
        return machine->values[machine->depth - 1 - index];
    machine->step = STEP_FAILED;
    return 0;
}

static uint64_t pop(struct machine *machine) {
    uint64_t value = pick(machine, 0);
    machine->depth -= machine->depth > 0;
    return value;
}

static void push_register(struct machine *machine, const struct frame_state *frame,
                          uint64_t number) {
    uint64_t offset = cursor_leb(&machine->code, true);
    if (number == REGISTER_PC)
        push(machine, frame->registers.pc + offset);
    else if (frame_knows(frame, number))
        push(machine, frame->registers.values[number] + offset);
    else
        machine->step = STEP_FAILED;
}

static void dereference(struct machine *machine, struct stack_copy *copy, uint64_t size) {
    uint64_t word = 0;
    if (!stack_copy_read(copy, pop(machine), &word))
        machine->step = STEP_UNREADABLE;
    push(machine, size < sizeof word ? word & ((UINT64_C(1) << 8 * size) - 1) : word);
}

static void branch(struct machine *machine, bool taken) {
    struct cursor *code = &machine->code;
    int16_t distance = (int16_t)cursor_fixed(code, 2);
    size_t done = (size_t)(code->at - machine->start), size = done + code->left;
    size_t target = done + (size_t)(taken ? distance : 0);
    if (code->overrun || target > size)
        machine->step = STEP_FAILED;
    else
        *code = (struct cursor){machine->start + target, size - target, false};
}

static uint64_t combine(struct machine *machine, uint8_t operation) {
    uint64_t b = pop(machine), a = pop(machine);
    /* clang-format off */
    switch (operation) {
    case DW_OP_and: return a & b;
    case DW_OP_or: return a | b;
    case DW_OP_xor: return a ^ b;
    case DW_OP_plus: return a + b;
    case DW_OP_minus: return a - b;
    case DW_OP_mul: return a * b;
    case DW_OP_shl: return b < 64 ? a << b : 0;
    case DW_OP_shr: return b < 64 ? a >> b : 0;
    case DW_OP_shra: return (uint64_t)((int64_t)a >> (b < 64 ? b : 63));
    case DW_OP_eq: return a == b;
    case DW_OP_ne: return a != b;
    case DW_OP_lt: return (int64_t)a < (int64_t)b;
    case DW_OP_le: return (int64_t)a <= (int64_t)b;
    case DW_OP_gt: return (int64_t)a > (int64_t)b;
    case DW_OP_ge: return (int64_t)a >= (int64_t)b;
    }
    /* clang-format on */
    if (operation == DW_OP_mod && b)
        return a % b;
    if (operation == DW_OP_div && b)
        return (int64_t)b == -1 ? -a : (uint64_t)((int64_t)a / (int64_t)b);
    machine->step = STEP_FAILED;
    return 0;
}

/* They come in pairs of unsigned and signed, of 1, 2, 4 and 8 bytes. */
static uint64_t read_constant(struct cursor *code, unsigned index) {
    size_t size = (size_t)1 << index / 2;
    return index % 2 ? cursor_signed(code, size) : cursor_fixed(code, size);
}

/* Moves the top value down by `count` - 1 places. */
static void rotate(struct machine *machine, size_t count) {
    uint64_t top = pick(machine, 0);
    pick(machine, count - 1);
    if (machine->step != STEP_DONE)
        return;
    uint64_t *lowest = machine->values + machine->depth - count;
    memmove(lowest + 1, lowest, (count - 1) * sizeof top);
    *lowest = top;
}

static void operate(struct machine *machine, const struct frame_state *frame,
                    struct stack_copy *copy) {
    struct cursor *code = &machine->code;
    uint8_t operation = cursor_u8(code);
    /* clang-format off */
    switch (operation) {
    case DW_OP_lit0 ... DW_OP_lit31: push(machine, operation - DW_OP_lit0); break;
    case DW_OP_const1u ... DW_OP_const8s:
        push(machine, read_constant(code, operation - DW_OP_const1u)); break;
    case DW_OP_constu:
    case DW_OP_consts: push(machine, cursor_leb(code, operation == DW_OP_consts)); break;
    case DW_OP_breg0 ... DW_OP_breg31: push_register(machine, frame, operation - DW_OP_breg0); break;
    case DW_OP_bregx: push_register(machine, frame, cursor_leb(code, false)); break;
    case DW_OP_deref: dereference(machine, copy, WORD); break;
    case DW_OP_deref_size: dereference(machine, copy, cursor_u8(code)); break;
    case DW_OP_dup: push(machine, pick(machine, 0)); break;
    case DW_OP_over: push(machine, pick(machine, 1)); break;
    case DW_OP_pick: push(machine, pick(machine, cursor_u8(code))); break;
    case DW_OP_drop: pop(machine); break;
    case DW_OP_swap: rotate(machine, 2); break;
    case DW_OP_rot: rotate(machine, 3); break;
    case DW_OP_neg: push(machine, -pop(machine)); break;
    case DW_OP_not: push(machine, ~pop(machine)); break;
    case DW_OP_plus_uconst: push(machine, pop(machine) + cursor_leb(code, false)); break;
    case DW_OP_skip: branch(machine, true); break;
    case DW_OP_bra: branch(machine, pop(machine) != 0); break;
    case DW_OP_nop: break;
    default: push(machine, combine(machine, operation));
    }
    /* clang-format on */
}

enum step expression_evaluate(const uint8_t *bytes, size_t size, const struct frame_state *frame,
                              struct stack_copy *copy, uint64_t *value) {
    struct machine machine = {{bytes, size, false}, bytes, {*value}, 1, STEP_DONE};
    for (int count = 0; machine.code.left && machine.step == STEP_DONE; count++) {
        if (count == OPERATIONS_MAX)
            return STEP_FAILED;
        operate(&machine, frame, copy);
    }
    *value = pop(&machine);
    return machine.code.overrun ? STEP_FAILED : machine.step;
}
