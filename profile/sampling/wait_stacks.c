#include "profile/sampling/wait_stacks.h"

#include <sys/user.h>

struct receiver {
    struct waits *waits;
    const struct wait_probes *probes;
};

/* Knows only the pc of a 32-bit process. */
static struct registers registers_of(const struct wait_stack *stack) {
    struct user_regs_struct saved;
    G_STATIC_ASSERT(sizeof saved <= sizeof stack->registers);
    memcpy(&saved, stack->registers, sizeof saved);
#ifdef __x86_64__
    bool is_32_bit = saved.cs == 0x23;
    struct registers registers = {
        saved.rip, .values = {saved.rax, saved.rdx, saved.rcx, saved.rbx, saved.rsi, saved.rdi,
                              saved.rbp, saved.rsp, saved.r8, saved.r9, saved.r10, saved.r11,
                              saved.r12, saved.r13, saved.r14, saved.r15}};
#else
    bool is_32_bit = saved.pstate & 0x10;
    struct registers registers = {.pc = saved.pc, .values[REGISTER_SP] = saved.sp};
    memcpy(registers.values, saved.regs, sizeof saved.regs);
#endif
    registers.known = is_32_bit ? 0 : (UINT64_C(1) << REGISTER_COUNT) - 1;
    return registers;
}

static void add_stack(struct receiver receiver, const struct wait_stack *stack,
                      enum wait_source source) {
    struct registers registers = registers_of(stack);
    /* A read fails while the process changes its mappings, and is then tried again. The kernel's
     * workers in a process, such as io_uring's, have no pc and no user's stack. */
    if (source == READ_DURING_WAIT && stack->page_count == 0 && registers.pc != 0)
        return;
    uint64_t addresses[WAIT_KERNEL_DEPTH + 1];
    uint16_t depth = 0;
    for (uint16_t i = 0; i < stack->kernel_depth; i++)
        if (!wait_probes_is_scheduler(receiver.probes, stack->kernel[i]))
            addresses[depth++] = stack->kernel[i];
    /* A sample's first address is in its instruction, and not after a call. */
    if (depth > 0)
        addresses[0]--;
    addresses[depth] = registers.pc;
    size_t offset = registers.values[REGISTER_SP] % WAIT_STACK_PAGE;
    size_t size = stack->page_count ? stack->page_count * WAIT_STACK_PAGE - offset : 0;
    struct sample sample = {
        .time = stack->time,
        .tid = stack->tid,
        .addresses = addresses,
        .depth = (uint16_t)(depth + (registers.pc != 0)),
        .kernel_depth = depth,
        .registers = registers.pc ? registers : (struct registers){0},
        .stack = (const uint8_t *)stack->pages + offset,
        .stack_size = (uint32_t)MIN(size, SAMPLE_MAX_STACK),
        .stack_is_cut = size >= SAMPLE_MAX_STACK,
    };
    waits_add_stack(receiver.waits, &sample, source);
}

static void add_stack_of_switch(const struct wait_stack *stack, gpointer receiver) {
    add_stack(*(const struct receiver *)receiver, stack, TAKEN_AT_SWITCH);
}

void add_stacks_of_switches(struct waits *waits, struct wait_probes *probes) {
    wait_probes_drain(probes, add_stack_of_switch, &(struct receiver){waits, probes});
}

void read_stack_of_thread(struct waits *waits, const struct wait_probes *probes, pid_t pid,
                          pid_t tid) {
    const struct wait_stack *stack = wait_probes_read(probes, pid, tid);
    if (!stack)
        return;
    enum thread_state state = stack->is_runnable ? THREAD_PREEMPTED : THREAD_BLOCKED;
    waits_add_found(waits, (struct context_switch){stack->time, pid, tid, .state = state},
                    stack->switch_count);
    add_stack((struct receiver){waits, probes}, stack, READ_DURING_WAIT);
}
