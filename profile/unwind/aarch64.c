#include <signal.h>
#include <stddef.h>
#include <ucontext.h>

#include "profile/unwind/instructions.h"

#define INSTRUCTION_SIZE 4
#define ZERO_REGISTER 31

#define SVC 0xd4000001
#define MOV_X8(number) (0xd2800008 | (number) << 5)
#define SYSCALL_SIGRETURN 139
#define SYSCALL_CLONE 220
#define SYSCALL_CLONE3 435

static uint32_t field(uint32_t word, int low, int width) {
    return word >> low & ((1U << width) - 1);
}

static int32_t signed_field(uint32_t word, int low, int width) {
    uint32_t sign = 1U << (width - 1);
    return (int32_t)((field(word, low, width) ^ sign) - sign);
}

static bool is_call(uint32_t word) {
    return (word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000;
}

static void describe_branch(uint32_t word, struct instruction *out) {
    uint32_t target = field(word, 5, 5);
    if (is_call(word)) {
        out->flow = FLOW_CALL;
    } else if ((word & 0xfc000000) == 0x14000000) {
        out->flow = FLOW_JUMP;
        out->distance = signed_field(word, 0, 26) * INSTRUCTION_SIZE;
    } else if ((word & 0xff000000) == 0x54000000 || (word & 0x7c000000) == 0x34000000) {
        bool tests_bit = (word & 0x7e000000) == 0x36000000;
        out->flow = FLOW_BRANCH;
        out->distance = signed_field(word, 5, tests_bit ? 14 : 19) * INSTRUCTION_SIZE;
    } else if (word == 0xd65f03c0 || (word & 0xfffffbff) == 0xd65f0bff) {
        out->flow = FLOW_RETURN;
    } else if ((word & 0xfefff000) == 0xd61f0000) {
        out->flow = target == 16 || target == 17 ? FLOW_TAIL_CALL : FLOW_INDIRECT;
    } else if (word == 0xd503201f) {
        out->flow = FLOW_PADDING;
    } else if (word == SVC || (word & 0xffe00000) == 0xd5200000) { /* or mrs */
        out->clobbers = REGISTER_BIT(word == SVC ? 0 : field(word, 0, 5) % ZERO_REGISTER);
    } else if ((word & 0xffc00000) != 0xd5000000) { /* hints, which sign the link register too */
        out->flow = FLOW_STOP;
    }
}

static void add_transfer(struct instruction *out, bool loads, uint32_t reg, uint8_t base,
                         int32_t offset) {
    if (!loads || reg != ZERO_REGISTER)
        instruction_add(out, loads ? EFFECT_LOAD : EFFECT_STORE,
                        reg == ZERO_REGISTER ? NO_REGISTER : (uint8_t)reg, base, offset);
}

static void describe_transfer(uint32_t word, struct instruction *out) {
    bool is_vector = field(word, 26, 1), loads = field(word, 22, 1);
    bool is_pair = (word & 0x3a000000) == 0x28000000;
    bool is_scaled = (word & 0x3b000000) == 0x39000000;
    bool is_unscaled = (word & 0x3b200000) == 0x38000000;
    uint32_t width = field(word, 30, 2), first = field(word, 0, 5), second = field(word, 10, 5);
    uint32_t indexing = is_pair ? field(word, 23, 2) : is_unscaled ? field(word, 10, 2) : 0;
    uint8_t base = (uint8_t)field(word, 5, 5);
    int32_t offset = is_pair ? signed_field(word, 15, 7) * (4 << (is_vector ? width : width / 2))
                     : is_scaled ? (int32_t)field(word, 10, 12) * WORD
                                 : signed_field(word, 12, 9);
    bool is_whole =
        !is_vector &&
        (is_pair ? width == 2 : width == 3 && !field(word, 23, 1) && (is_scaled || is_unscaled));
    int32_t at = indexing == 1 ? 0 : offset;
    if (is_whole && !(is_pair && loads && first == base)) {
        add_transfer(out, loads, first, base, at);
        if (is_pair)
            add_transfer(out, loads, second, base, at + WORD);
    } else if (!is_vector) {
        out->clobbers = (REGISTER_BIT(first) | (is_pair ? REGISTER_BIT(second) : 0)) &
                        ~REGISTER_BIT(ZERO_REGISTER);
    }
    if (indexing & 1)
        instruction_add(out, EFFECT_SET, base, base, offset);
}

struct instruction instruction_decode(const uint8_t *bytes, size_t size) {
    uint32_t word = 0;
    if (size >= sizeof word)
        memcpy(&word, bytes, sizeof word);
    struct instruction out = {word >> 16 ? FLOW_NEXT : FLOW_STOP, .size = INSTRUCTION_SIZE};
    uint8_t to = (uint8_t)field(word, 0, 5);
    if ((word & 0x1c000000) == 0x14000000) {
        describe_branch(word, &out);
    } else if ((word & 0x0a000000) == 0x08000000) {
        describe_transfer(word, &out);
    } else if ((word & 0xbf800000) == 0x91000000) { /* add or sub of a constant */
        int32_t amount = (int32_t)(field(word, 10, 12) << 12 * field(word, 22, 1));
        instruction_add(&out, EFFECT_SET, to, (uint8_t)field(word, 5, 5),
                        field(word, 30, 1) ? -amount : amount);
    } else if ((word & 0x0c000000) != 0x0c000000 && (word & 0x1e000000) != 0x04000000) {
        /* Of the rest, only add and sub of an extended register, and logic with a constant, mean
         * the stack pointer by 31. Vector instructions do not write a frame's registers. */
        bool may_set_sp = (word & 0x3fe00000) == 0x0b200000 ||
                          ((word & 0x1f800000) == 0x12000000 && field(word, 29, 2) != 3);
        out.clobbers = to != ZERO_REGISTER || may_set_sp ? REGISTER_BIT(to) : 0;
    } else if ((word & 0xffe0f01f) == 0x0420501f) { /* addvl sp */
        out.clobbers = REGISTER_BIT(REGISTER_SP);
    }
    return out;
}

/* Counts instructions from the pc. */
static uint32_t word_at(const struct code_around *code, int index) {
    uint32_t word;
    memcpy(&word, (const uint8_t *)code + sizeof code->before + index * INSTRUCTION_SIZE,
           sizeof word);
    return word;
}

static bool is_system_call(const struct code_around *code, int index, uint32_t number) {
    return word_at(code, index) == SVC && word_at(code, index - 1) == MOV_X8(number);
}

bool follows_call(const struct code_around *code) {
    return is_call(word_at(code, -1));
}

bool is_signal_return(const struct code_around *code) {
    for (int index = -1; index <= 1; index++)
        if (is_system_call(code, index, SYSCALL_SIGRETURN))
            return true;
    return false;
}

/* vfork makes the same call, but only tests for an error: cmp x0, 0 or cbz x0 picks out a child. */
bool follows_clone(const struct code_around *code) {
    for (int index = -2; index < 0; index++) {
        uint32_t test = word_at(code, index + 1);
        if ((is_system_call(code, index, SYSCALL_CLONE) ||
             is_system_call(code, index, SYSCALL_CLONE3)) &&
            (test == 0xf100001f || (test & 0xff00001f) == 0xb4000000))
            return true;
    }
    return false;
}

bool follows_cleared_frame_pointer(const struct code_around *code) {
    for (int index = -(int)sizeof code->before / INSTRUCTION_SIZE; index < 0; index++)
        if (word_at(code, index) == 0xd280001d) /* mov x29, 0 */
            return true;
    return false;
}

/* Perhaps a nop or a bti; mov x0, x19; cbnz x0, setcontext */
bool is_context_start(const struct code_around *code) {
    int first = (word_at(code, 0) & 0xfffff01f) == 0xd503201f;
    return !follows_call(code) && word_at(code, first) == 0xaa1303e0 &&
           (word_at(code, first + 1) & 0xff00001f) == 0xb5000000;
}

#define SAVED_IN_CONTEXT(member) \
    ((int32_t)(sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.member)))

struct row row_of_signal_frame(void) {
    struct row row = {ROW_SIGNAL, .cfa = rule_value(REGISTER_SP, 0),
                      .return_address = rule_saved(REGISTER_SP, SAVED_IN_CONTEXT(pc))};
    for (uint8_t column = 0; column < REGISTER_COUNT; column++) /* sp follows x30 */
        row_add(&row, column, rule_saved(REGISTER_SP, SAVED_IN_CONTEXT(regs) + column * WORD));
    return row;
}

/* The code lies above the address's bits, whose number the kernel chooses. A first thread's stack,
 * as ours, is at the top of the address space. */
uint64_t strip_return_address(uint64_t address, const struct frame_state *callee) {
    uint64_t top = (uintptr_t)__builtin_frame_address(0) | frame_sp(callee) | callee->registers.pc;
    return address & UINT64_MAX >> __builtin_clzll(top);
}
