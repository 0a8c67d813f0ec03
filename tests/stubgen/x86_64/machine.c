#include "tests/stubgen/machine.h"

#include <setjmp.h>
#include <signal.h>

#include <stubscope/x86_64/shorthand.h>

#include "profile/disassembler/disassembler.h"
#include "tests/support/unit.h"

enum {
    TRAP_FLAG = 0x100
};

static const struct stubgen *stepped_generator;
static step_visitor *visitor;
static volatile sig_atomic_t stepping;
static uintptr_t last_pc;
static sigjmp_buf stopped;

SIGNAL_HANDLER static void on_trap(int signal, siginfo_t *info, void *untyped) {
    (void)info;
    ucontext_t *context = untyped;
    if (signal == SIGILL)
        siglongjmp(stopped, 1);
    /* rep traps once for each word, and the rest would show nothing new. */
    if (machine_pc(context) == last_pc && stubgen_find_address(stepped_generator, last_pc))
        context->uc_mcontext.gregs[REG_RCX] = 1;
    last_pc = machine_pc(context);
    if (stepping) {
        context->uc_mcontext.gregs[REG_EFL] |= TRAP_FLAG;
        visitor(context);
    } else {
        context->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
    }
}

void machine_step_through(const struct stubgen *generator, void (*run)(void), step_visitor *visit) {
    struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, old_trap, old_ill;
    sigaction(SIGTRAP, &action, &old_trap);
    sigaction(SIGILL, &action, &old_ill);
    stepped_generator = generator;
    visitor = visit;
    stepping = true;
    if (sigsetjmp(stopped, 1) == 0) {
        __asm__ volatile("int3" ::: "memory");
        run();
    }
    stepping = false;
    sigaction(SIGTRAP, &old_trap, NULL);
    sigaction(SIGILL, &old_ill, NULL);
}

uintptr_t machine_pc(const ucontext_t *context) {
    return context->uc_mcontext.gregs[REG_RIP];
}

size_t machine_instruction_length(const struct stub_descriptor *stub, size_t offset) {
    struct stub_instruction instruction = disassemble(stub, offset);
    size_t end = offset + instruction.length;
    while (strcmp(instruction.text, "ret") == 0 && end < stub->end - stub->begin) {
        struct stub_instruction next = disassemble(stub, end);
        if (strncmp(next.text, "nop", 3) != 0)
            break;
        end += next.length;
    }
    return end - offset;
}

struct frame_state machine_caller(const ucontext_t *context) {
    const greg_t *r = context->uc_mcontext.gregs;
    return (struct frame_state){
        .pc = *(const uintptr_t *)r[REG_RSP],
        .stack_pointer = r[REG_RSP] + sizeof(uintptr_t),
        .kept_count = 6,
        .kept = {{3, r[REG_RBX]},
                 {6, r[REG_RBP]},
                 {12, r[REG_R12]},
                 {13, r[REG_R13]},
                 {14, r[REG_R14]},
                 {15, r[REG_R15]}},
    };
}

void machine_emit_thrower(struct masm *a, stub_code forward_exception) {
    const struct x64_gpr spoiled[] = {rbx, r12, r13, r14};
    ASM(enter);
    for (size_t i = 0; i < sizeof spoiled / sizeof *spoiled; i++)
        ASM(movq, spoiled[i], -1);
    ASM(movq, mem(r15, offsetof(struct stub_thread, pending_exception)), arg0);
    ASM(leave);
    ASM(jump_far, forward_exception);
}

void machine_emit_relay(struct masm *a, stub_code callee) {
    ASM(enter);
    ASM(subq, rsp, 32);
    ASM(call_far, callee);
    ASM(leave_and_return);
}

void machine_emit_handler(struct masm *a) {
    ASM(inside_frame);
    ASM(leave_and_return);
}
