/* A process cannot single-step itself here, and qemu-user has no ptrace. So every instruction of
 * every stub becomes a breakpoint, and each gets its own bits back for as long as it takes to run.
 */
#include "tests/stubgen/machine.h"

#include <fenv.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <wchar.h>

#include <stubscope/aarch64/shorthand.h>

enum {
    /* A signal makes a store-exclusive fail, so breakpoints must not come back for ever. */
    MOST_REPEATED_STEPS = 200,
};

static const uint32_t breakpoint = 0xd4200000; /* brk #0 */

static struct {
    const struct stubgen *generator;
    step_visitor *visit;
    uint32_t *lifted;
    unsigned count;
    sigjmp_buf stopped;
} steps;

static void write_instruction(uint32_t *place, uint32_t instruction) {
    *place = instruction;
    __builtin___clear_cache((char *)place, (char *)(place + 1));
}

static void on_trap(int signal, siginfo_t *info, void *context) {
    (void)signal, (void)info;
    uintptr_t pc = machine_pc(context);
    const struct stub_descriptor *stub = stubgen_find_address(steps.generator, pc);
    if (*(const uint32_t *)pc != breakpoint)
        siglongjmp(steps.stopped, 1);
    steps.visit(context);
    if (steps.lifted && steps.count++ < MOST_REPEATED_STEPS)
        write_instruction(steps.lifted, breakpoint);
    uint32_t original;
    memcpy(&original, stub->bytes + (pc - stub->begin), sizeof original);
    steps.lifted = (uint32_t *)pc;
    write_instruction(steps.lifted, original);
}

static void protect(const struct stub_descriptor *stub, int protection) {
    uintptr_t page = stub->begin & -(uintptr_t)getpagesize();
    if (mprotect((void *)page, stub->end - page, protection) < 0)
        abort();
}

static void set_breakpoints(bool planted) {
    const struct stub_descriptor *stub;
    for (size_t i = 1; (stub = stubgen_find_index(steps.generator, i)); i++) {
        protect(stub, PROT_READ | PROT_WRITE | PROT_EXEC);
        if (planted)
            wmemset((wchar_t *)stub->begin, breakpoint, (stub->end - stub->begin) / 4);
        else
            memcpy((void *)stub->begin, stub->bytes, stub->end - stub->begin);
        __builtin___clear_cache((char *)stub->begin, (char *)stub->end);
    }
}

void machine_step_through(const struct stubgen *generator, void (*run)(void), step_visitor *visit) {
    struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, old;
    sigaction(SIGTRAP, &action, &old);
    steps = (__typeof__(steps)){.generator = generator, .visit = visit};
    set_breakpoints(true);
    /* Otherwise call_stub skips its writes to FPCR. */
    fesetround(FE_UPWARD);
    if (sigsetjmp(steps.stopped, 1) == 0)
        run();
    fesetround(FE_TONEAREST);
    set_breakpoints(false);
    sigaction(SIGTRAP, &old, NULL);
}

uintptr_t machine_pc(const ucontext_t *context) {
    return context->uc_mcontext.pc;
}

size_t machine_instruction_length(const struct stub_descriptor *stub, size_t offset) {
    (void)stub, (void)offset;
    return sizeof breakpoint;
}

struct frame_state machine_caller(const ucontext_t *context) {
    const mcontext_t *machine = &context->uc_mcontext;
    /* The kernel puts the vector registers first. */
    const struct fpsimd_context *floats = (const void *)machine->__reserved;
    struct frame_state caller = {.pc = machine->regs[lr.code], .stack_pointer = machine->sp};
    for (int i = 19; i <= fp.code; i++) {
        caller.kept[caller.kept_count].dwarf_register = i;
        caller.kept[caller.kept_count++].value = machine->regs[i];
    }
    for (int i = 8; i <= 15; i++) {
        caller.kept[caller.kept_count].dwarf_register = 64 + i;
        caller.kept[caller.kept_count++].value = (uint64_t)floats->vregs[i];
    }
    return caller;
}

void machine_emit_thrower(struct masm *a, stub_code forward_exception) {
    ASM(enter);
    for (int i = 19; i < 28; i++)
        ASM(load_constant, gpr(i), -1);
    for (int i = 8; i <= 15; i++)
        ASM(vmovi, T16B, vreg(i), 0xff);
    ASM(str, arg0, mem(x28, offsetof(struct stub_thread, pending_exception)));
    ASM(leave);
    ASM(jump_far, forward_exception);
}

void machine_emit_relay(struct masm *a, stub_code callee) {
    ASM(enter);
    ASM(sub, sp, sp, 32);
    ASM(call_far, callee);
    ASM(leave_and_return);
}

void machine_emit_handler(struct masm *a) {
    ASM(inside_frame);
    ASM(leave_and_return);
}
