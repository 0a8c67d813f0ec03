/* Stops real code at each instruction, and compares the unwinder's callers with the calls that were
 * seen to be made. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "profile/unwind/machine.h"
#include "tests/support/unit.h"
#include "tests/unwind/fixture.h"

#define CALLS_MAX 64
#define CASES 6
#define INSTRUCTION_MAX 15

static struct fixture fixture;
static uint64_t stack_top;

static struct steps {
    uint64_t calls[CALLS_MAX]; /* return addresses, the outermost first */
    uint64_t sps[CALLS_MAX];   /* before each call */
    size_t depth;
    uint64_t last_pc;
    unsigned count, incomplete;
    uint64_t wrong_at, incomplete_at;
} steps;

/* The stack has ASan's red zones in it. */
__attribute__((no_sanitize("address"))) static const struct call_stack *
unwind_here(struct registers registers) {
    static uint64_t copy[SAMPLE_MAX_STACK / sizeof(uint64_t)];
    const volatile uint64_t *sp = (const uint64_t *)registers.values[REGISTER_SP];
    size_t words = MIN(G_N_ELEMENTS(copy), (stack_top - (uintptr_t)sp) / sizeof *sp);
    for (size_t i = 0; i < words; i++)
        copy[i] = sp[i];
    return fixture_unwind(&fixture, (struct sample){.registers = registers,
                                                    .stack = (const uint8_t *)copy,
                                                    .stack_size = (uint32_t)(words * sizeof *sp)});
}

/* `return_address` is where a call would have put one, or 0. */
static void check_step(const struct registers *registers, uint64_t return_address) {
    bool was_called =
        return_address - steps.last_pc - 1 < INSTRUCTION_MAX && registers->pc != return_address;
    uint64_t sp = registers->values[REGISTER_SP];
    if (steps.depth && registers->pc == steps.calls[steps.depth - 1] &&
        sp == steps.sps[steps.depth - 1]) {
        steps.depth--;
    } else if (was_called && steps.depth < CALLS_MAX) {
        steps.sps[steps.depth] = sp + CALL_SIZE;
        steps.calls[steps.depth++] = return_address;
    }
    steps.last_pc = registers->pc;

    const struct call_stack *stack = unwind_here(*registers);
    steps.count++;
    if (stack->end != STACK_WHOLE && steps.incomplete++ == 0)
        steps.incomplete_at = stack->frames[stack->depth - 1].address;
    bool is_right = stack->end != STACK_WHOLE || stack->depth > steps.depth + 1;
    for (size_t i = 1; i < stack->depth && i <= steps.depth; i++)
        is_right &= stack->frames[i].address + 1 == steps.calls[steps.depth - i];
    if (!is_right && !steps.wrong_at)
        steps.wrong_at = registers->pc;
}

#ifdef __x86_64__
#define TRAP_FLAG 0x100
static volatile sig_atomic_t stepping;

SIGNAL_HANDLER static void on_trap(G_GNUC_UNUSED int signal, G_GNUC_UNUSED siginfo_t *info,
                                   void *context) {
    struct registers registers = registers_of(context);
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    *flags = stepping ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
    /* Only a call makes the stack one word deeper and jumps. */
    static uint64_t last_sp;
    uint64_t sp = registers.values[REGISTER_SP];
    check_step(&registers, sp == last_sp - sizeof sp ? *(const uint64_t *)sp : 0);
    last_sp = sp;
}

static void step_through(long (*run)(long)) {
    stepping = true;
    __asm__ volatile("int3" ::: "memory");
    run(CASES);
    stepping = false;
}
#else
/* A process cannot single-step itself here, so all of the library's code becomes breakpoints. */
#define BREAKPOINT 0xd4200000
static uint32_t *text, *original, *lifted;

static void write_instruction(uint32_t *place, uint32_t instruction) {
    *place = instruction;
    __builtin___clear_cache((char *)place, (char *)(place + 1));
}

static void on_trap(G_GNUC_UNUSED int signal, G_GNUC_UNUSED siginfo_t *info, void *context) {
    struct registers registers = registers_of(context);
    uint64_t link = registers.values[REGISTER_LINK];
    uint32_t last = lifted ? original[lifted - text] : 0;
    bool was_call = last >> 26 == 0x25 || last >> 16 == 0xd63f;
    check_step(&registers, was_call ? link : 0);
    if (lifted)
        write_instruction(lifted, BREAKPOINT);
    lifted = (uint32_t *)registers.pc;
    write_instruction(lifted, original[lifted - text]);
}

static void step_through(long (*run)(long)) {
    Dl_info library;
    dladdr((void *)run, &library);
    int fd = open(library.dli_fname, O_RDONLY | O_CLOEXEC);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Shdr section;
    assert_non_null(elf_section_named(elf, ".text", &section));
    elf_end(elf);
    close(fd);
    text = (uint32_t *)((char *)library.dli_fbase + section.sh_addr);
    original = g_memdup2(text, section.sh_size);
    lifted = NULL;
    assert_int_equal(mprotect(library.dli_fbase, section.sh_addr + section.sh_size,
                              PROT_READ | PROT_WRITE | PROT_EXEC),
                     0);
    for (size_t i = 0; i < section.sh_size / sizeof *text; i++)
        write_instruction(&text[i], BREAKPOINT);
    run(CASES);
    for (size_t i = 0; i < section.sh_size / sizeof *text; i++)
        write_instruction(&text[i], original[i]);
    g_free(original);
}
#endif

static void fail_at(const char *what, uint64_t address) {
    Dl_info library = {0};
    dladdr((void *)address, &library);
    fail_msg("%s at %s+%#lx; %u of %u steps are incomplete", what, library.dli_fname,
             address - (uintptr_t)library.dli_fbase, steps.incomplete, steps.count);
}

/* No caller may ever be wrong. */
static void assert_unwinds(long (*run)(long), unsigned percent_whole) {
    fixture_map_libraries(&fixture);
    steps = (struct steps){0};
    struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO}, old;
    sigaction(SIGTRAP, &action, &old);
    step_through(run);
    sigaction(SIGTRAP, &old, NULL);
    assert_true(steps.count > 300);
    if (steps.wrong_at)
        fail_at("a caller is wrong", steps.wrong_at);
    if (steps.incomplete * 100 > steps.count * (100 - percent_whole))
        fail_at("a stack ends", steps.incomplete_at);
}

/* Without a table, the way out of a switch or of a realigned stack cannot be found. */
struct form {
    const char *name;
    unsigned percent_whole;
};

static void each_kind_of_frame(void **state) {
    const struct form *form = *state;
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program);
    g_autofree char *path = g_strdup_printf("%s/libunwind_%s.so", folder, form->name);
    void *library = dlopen(path, RTLD_NOW);
    assert_non_null(library);
    assert_unwinds((long (*)(long))dlsym(library, "run_frames"), form->percent_whole);
}

static int compare_bytes(const void *a, const void *b) {
    return *(const char *)a - *(const char *)b;
}

/* The first call of strverscmp goes through the dynamic loader. */
static long call_libraries(long count) {
    char digits[32];
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    int length = snprintf(digits, sizeof digits, "%ld %f", count, 1.5);
    qsort(digits, (size_t)length, 1, compare_bytes);
    return strverscmp(digits, "1.5");
}

static void libc_the_plt_lazy_binding_and_the_vdso(G_GNUC_UNUSED void **state) {
    skip_under_qemu("has no vDSO");
#if defined(__aarch64__)
    skip_because("only x86-64 can step through libraries that the handler calls too");
#endif
    if (dlsym(RTLD_DEFAULT, "__asan_init"))
        skip_because("the handler would enter ASan while that holds its locks");
    assert_unwinds(call_libraries, 100);
}

static uint64_t return_of_raiser;
static bool found_raiser;

SIGNAL_HANDLER static void on_signal(G_GNUC_UNUSED int signal) {
    ucontext_t context;
    getcontext(&context);
    const struct call_stack *stack = unwind_here(registers_of(&context));
    for (size_t i = 0; i < stack->depth && stack->end == STACK_WHOLE; i++)
        found_raiser |= stack->frames[i].address + 1 == return_of_raiser;
}

__attribute__((noinline)) static void raise_signal(void) {
    return_of_raiser = (uintptr_t)__builtin_return_address(0);
    assert_int_equal(raise(SIGUSR1), 0);
}

/* As in musl and AArch64's vDSO, it has no table. */
extern const char signal_return[];
#ifdef __x86_64__
__asm__(".text; nop; signal_return: mov $15, %rax; syscall");
#else
__asm__(".text; .balign 4; nop; signal_return: mov x8, 139; svc 0");
#endif

static void a_signal_handler_has_the_interrupted_code_as_its_caller(G_GNUC_UNUSED void **state) {
    fixture_map_libraries(&fixture);
    const struct {
        void (*handler)(int);
        unsigned long flags;
        const char *restorer;
        uint64_t mask;
    } action = {on_signal, 0x04000000 /* SA_RESTORER */, signal_return, 0};
    assert_int_equal(syscall(SYS_rt_sigaction, SIGUSR1, &action, NULL, sizeof action.mask), 0);
    raise_signal();
    assert_true(found_raiser);
}

static enum stack_end end_of_coroutine;

static void coroutine(void) {
    ucontext_t context;
    getcontext(&context);
    end_of_coroutine = unwind_here(registers_of(&context))->end;
}

static void a_coroutine_of_makecontext_has_a_root(G_GNUC_UNUSED void **state) {
    static _Alignas(16) char stack[256 << 10];
    fixture_map_libraries(&fixture);
    ucontext_t context, back;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    context.uc_link = &back;
    makecontext(&context, coroutine, 0);
    stack_top = (uintptr_t)stack + sizeof stack;
    end_of_coroutine = STACK_UNCHECKED;
    swapcontext(&back, &context);
    assert_int_equal(end_of_coroutine, STACK_WHOLE);
}

/* Makes up a sample just after the system call of libc's clone. */
static void a_new_thread_is_its_own_root_and_its_maker_is_not(G_GNUC_UNUSED void **state) {
#ifdef __x86_64__
    static const char system_call[] = "\x0f\x05";
#else
    static const char system_call[] = "\x01\0\0\xd4";
#endif
    fixture_map_libraries(&fixture);
    const char *call = memmem(dlsym(RTLD_NEXT, "clone"), 128, system_call, sizeof system_call - 1);
    assert_non_null(call);
    uint64_t words[2] = {(uintptr_t)__builtin_return_address(0)};
    struct sample sample = {
        .registers = {(uintptr_t)call + sizeof system_call - 1, UINT32_MAX, {0}},
        .stack = (const uint8_t *)words,
        .stack_size = sizeof words};
    sample.registers.values[REGISTER_SP] = (uintptr_t)words;
#ifdef REGISTER_LINK
    sample.registers.values[REGISTER_LINK] = words[0];
#endif
    const struct call_stack *stack = fixture_unwind(&fixture, sample);
    assert_int_equal(stack->end, STACK_WHOLE);
    assert_int_equal(stack->depth, 1);
    sample.registers.values[0] = 4242;
    stack = fixture_unwind(&fixture, sample);
    assert_int_equal(stack->frames[1].address + 1, words[0]);
}

#ifdef __x86_64__
/* None has a table. Each `stuck` function ends in a call, and the next function follows at once. */
extern const char stuck_before_caller[], stuck_before_framed[];
__asm__(".text; sub $24, %rsp; stuck_before_caller: call *%rax;"
        "push %rax; call *%rax; pop %rax; ret;"
        "sub $24, %rsp; stuck_before_framed: call *%rax;"
        "push %rbp; mov %rsp, %rbp; call *%rax; pop %rbp; ret");

static void the_next_functions_return_is_not_taken_for_ones_own(G_GNUC_UNUSED void **state) {
    fixture_map_libraries(&fixture);
    const char *const places[] = {stuck_before_caller, stuck_before_framed};
    const uint64_t stale[4] = {(uintptr_t)__builtin_return_address(0)};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        const struct sample sample = {
            .registers = {(uintptr_t)places[i], UINT32_MAX, {[REGISTER_SP] = (uintptr_t)stale}},
            .stack = (const uint8_t *)stale,
            .stack_size = sizeof stale};
        const struct call_stack *stack = fixture_unwind(&fixture, sample);
        assert_int_equal(stack->depth, 1);
        assert_int_equal(stack->end, STACK_NO_TABLE);
    }
}

/* Its table leaves out its pushes, and its code shows no way out. */
extern const char miscounted[];
__asm__(".text; .cfi_startproc; push %rbx; push %rbx; miscounted: jmp miscounted; .cfi_endproc");

static void a_runtime_does_not_vouch_for_its_assembly(G_GNUC_UNUSED void **state) {
    fixture_map_libraries(&fixture);
    struct recorded_process *process = process_table_find(fixture.processes, getpid(), TIME_LATEST);
    process->frame_pointers = FRAME_POINTERS_KEPT;
    recorded_process_mapping(process, (uintptr_t)miscounted, TIME_LATEST)->binary->is_runtime =
        true;
    const uint64_t caller = (uintptr_t)__builtin_return_address(0);
    const uint64_t words[] = {7, 7, caller, 0, caller};
    struct sample sample = {.registers = {(uintptr_t)miscounted, UINT32_MAX, {0}},
                            .stack = (const uint8_t *)words,
                            .stack_size = sizeof words};
    sample.registers.values[REGISTER_SP] = (uintptr_t)words;
    sample.registers.values[REGISTER_FP] = (uintptr_t)&words[3];
    const struct call_stack *stack = fixture_unwind(&fixture, sample);
    assert_int_equal(stack->depth, 1);
    assert_int_equal(stack->end, STACK_BAD_RULES);
}

extern const char shared_prologue[], after_prologue[];
__asm__(".text; shared_prologue: pop %rcx; push %rbp; mov %rsp, %rbp; push %rcx; ret;"
        "call shared_prologue; after_prologue: leave; ret");

static void a_callee_may_make_its_callers_frame(G_GNUC_UNUSED void **state) {
    fixture_map_libraries(&fixture);
    const uint64_t framed = (uintptr_t)after_prologue;
    const uint64_t words[] = {framed, framed, 0, (uintptr_t)__builtin_return_address(0)};
    struct sample sample = {.registers = {(uintptr_t)shared_prologue, UINT32_MAX, {0}},
                            .stack = (const uint8_t *)words,
                            .stack_size = sizeof words};
    sample.registers.values[REGISTER_SP] = (uintptr_t)words;
    sample.registers.values[REGISTER_FP] = (uintptr_t)&words[2];
    const struct call_stack *stack = fixture_unwind(&fixture, sample);
    assert_int_equal(stack->depth, 4);
    assert_int_equal(stack->frames[3].address + 1, words[3]);
}
#endif

static int set_up(G_GNUC_UNUSED void **state) {
    extern void *__libc_stack_end;
    stack_top = (uintptr_t)__libc_stack_end;
    fixture = fixture_new();
    return 0;
}

static int tear_down(G_GNUC_UNUSED void **state) {
    fixture_clear(&fixture);
    return 0;
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
#define FRAMES(name, percent)                                                    \
    {                                                                            \
        "frames: " name, each_kind_of_frame, set_up, tear_down, &(struct form) { \
            name, percent                                                        \
        }                                                                        \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        FRAMES("tables", 100),
        FRAMES("debug_frame", 100),
        FRAMES("bare", 70),
        FRAMES("framed", 90),
        FRAMES("unoptimized", 95),
        TEST(libc_the_plt_lazy_binding_and_the_vdso),
        TEST(a_signal_handler_has_the_interrupted_code_as_its_caller),
        TEST(a_coroutine_of_makecontext_has_a_root),
        TEST(a_new_thread_is_its_own_root_and_its_maker_is_not),
#ifdef __x86_64__
        TEST(the_next_functions_return_is_not_taken_for_ones_own),
        TEST(a_runtime_does_not_vouch_for_its_assembly),
        TEST(a_callee_may_make_its_callers_frame),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
