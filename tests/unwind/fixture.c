#include "tests/unwind/fixture.h"

#include <link.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

struct fixture fixture_new(void) {
    struct process_table *processes =
        process_table_new(&(struct recording_info){.clock = recording_clock_live()});
    return (struct fixture){processes, unwinder_new(processes)};
}

void fixture_clear(struct fixture *fixture) {
    unwinder_free(fixture->unwinder);
    process_table_free(fixture->processes);
}

void fixture_map(struct fixture *fixture, const char *path, uint64_t start, uint64_t size,
                 uint64_t offset) {
    process_table_apply(fixture->processes,
                        &(struct task_event){TASK_MAP, getpid(), getpid(), clock_now_ns(),
                                             *path ? path : "//anon",
                                             .map = {start, size, .offset = offset}});
    unwinder_refresh(fixture->unwinder);
}

/* /proc/self/maps is of no use under qemu-user. */
static int map_library(struct dl_phdr_info *library, G_GNUC_UNUSED size_t size, void *fixture) {
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    const char *name = library->dlpi_name;
    const char *path = !*name ? program : strchr(name, '/') ? name : VDSO_PATH;
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            fixture_map(fixture, path, library->dlpi_addr + segment->p_vaddr, segment->p_filesz,
                        segment->p_offset);
    }
    return 0;
}

void fixture_map_libraries(struct fixture *fixture) {
    dl_iterate_phdr(map_library, fixture);
}

const struct call_stack *fixture_unwind(struct fixture *fixture, struct sample sample) {
    static struct call_stack stack;
    sample.pid = sample.pid ?: getpid();
    sample.time = sample.time ?: clock_now_ns();
    unwind(fixture->unwinder, &sample,
           process_table_find(fixture->processes, sample.pid, sample.time), &stack);
    return &stack;
}

struct registers registers_of(const ucontext_t *context) {
    const mcontext_t *machine = &context->uc_mcontext;
    struct registers registers = {.known = (UINT64_C(1) << REGISTER_COUNT) - 1};
#ifdef __x86_64__
    static const int first_eight[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX,
                                      REG_RSI, REG_RDI, REG_RBP, REG_RSP};
    for (int i = 0; i < REGISTER_COUNT; i++)
        registers.values[i] = (uint64_t)machine->gregs[i < 8 ? first_eight[i] : REG_R8 + i - 8];
    registers.pc = (uint64_t)machine->gregs[REG_RIP];
#else
    memcpy(registers.values, machine->regs, sizeof machine->regs);
    registers.values[REGISTER_SP] = machine->sp;
    registers.pc = machine->pc;
#endif
    return registers;
}
