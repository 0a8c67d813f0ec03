/* Work of known shape. Each argument is a step; one that spins does so for a set processor time,
 * so the number of samples does not depend on the machine's load. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))
#define TURNS 200000
#define STEP_MS 100

static int64_t thread_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define FOR_MILLISECONDS(count) \
    for (int64_t end = thread_milliseconds() + (count); thread_milliseconds() < end;)

/* The multiplier keeps the compiler from merging them. */
#define SPINNER(name, multiplier)                     \
    KEPT static void name(int milliseconds) {         \
        volatile unsigned value = 1;                  \
        FOR_MILLISECONDS(milliseconds)                \
        for (unsigned turn = 0; turn < TURNS; turn++) \
            value = value * (multiplier) + turn;      \
    }
SPINNER(spin_long, 3)
SPINNER(spin_short, 5)
SPINNER(spin_in_thread, 7)
SPINNER(spin_in_child, 11)

static void shares(void) {
    spin_long(3 * STEP_MS);
    spin_short(STEP_MS);
}

static void renaming(void) {
    prctl(PR_SET_NAME, "first name");
    spin_long(STEP_MS);
    prctl(PR_SET_NAME, "second:name");
    spin_short(STEP_MS);
}

static void *run_thread(void *name) {
    if (name)
        prctl(PR_SET_NAME, name);
    spin_in_thread(STEP_MS);
    return NULL;
}

static void thread(void) {
    static char name[] = "worker";
    pthread_t worker;
    pthread_create(&worker, NULL, run_thread, name);
    pthread_join(worker, NULL);
}

static void children(void) {
    for (int i = 0; i < 20; i++) {
        if (fork() == 0) {
            spin_in_child(STEP_MS / 20);
            _exit(0);
        }
        wait(NULL);
    }
}

static void say_ready(void) {
    puts("ready");
    fflush(stdout);
}

static void await_input(void) {
    char byte;
    if (read(STDIN_FILENO, &byte, 1) < 0)
        exit(1);
}

static void forever(void) {
    for (;;)
        spin_long(STEP_MS);
}

static void *run_waiting_thread(void *name) {
    prctl(PR_SET_NAME, name);
    await_input();
    spin_in_thread(STEP_MS);
    return NULL;
}

/* A thread and a child that are there before the recording, and work once the input is closed. */
static void waiting_family(void) {
    static char name[] = "old thread";
    if (fork() == 0) {
        prctl(PR_SET_NAME, "old child");
        await_input();
        spin_in_child(STEP_MS);
        _exit(0);
    }
    pthread_t waiter;
    pthread_create(&waiter, NULL, run_waiting_thread, name);
    say_ready();
    pthread_join(waiter, NULL);
    wait(NULL);
}

static void *run_sleeper(void *unused) {
    pause();
    return unused;
}

static void crowd(void) {
    pthread_t sleeper;
    for (int i = 0; i < 100; i++)
        pthread_create(&sleeper, NULL, run_sleeper, NULL);
}

/* One thread at a time, each started by the one before. */
static void *run_relay(void *unused) {
    pthread_t next;
    spin_in_thread(2);
    pthread_create(&next, NULL, run_relay, NULL);
    pthread_detach(next);
    return unused;
}

/* The first thread ends, and the process lives on. */
static void relay(void) {
    run_relay(NULL);
    pthread_exit(NULL);
}

#ifdef __x86_64__
/* It builds a frame, but its unwind rules go by the stack pointer. */
void framed_by_rsp(unsigned turns);
void ends_in_a_call(void (*never_returns)(void));
__asm__(".text\n"
        ".type frameless_leaf, @function\n"
        "frameless_leaf: .cfi_startproc\n"
        "1: dec %edi; jnz 1b; ret; .cfi_endproc\n"
        ".size frameless_leaf, . - frameless_leaf\n"
        ".type frameless_middle, @function\n"
        "frameless_middle: .cfi_startproc; sub $200, %rsp; .cfi_def_cfa_offset 208\n"
        "call frameless_leaf; add $200, %rsp; .cfi_def_cfa_offset 8; ret; .cfi_endproc\n"
        ".size frameless_middle, . - frameless_middle\n"
        ".type framed_by_rsp, @function\n"
        "framed_by_rsp: .cfi_startproc; push %rbp; .cfi_def_cfa_offset 16; mov %rsp, %rbp\n"
        "call frameless_middle; pop %rbp; .cfi_def_cfa_offset 8; ret; .cfi_endproc\n"
        ".size framed_by_rsp, . - framed_by_rsp\n"
        ".type ends_in_a_call, @function\n"
        "ends_in_a_call: push %rbp; mov %rsp, %rbp; call *%rdi\n"
        ".size ends_in_a_call, . - ends_in_a_call\n"
        ".type never_called, @function\n"
        "never_called: ud2\n"
        ".size never_called, . - never_called\n");

KEPT static void call_frameless(void) {
    FOR_MILLISECONDS(STEP_MS)
    framed_by_rsp(TURNS);
}

KEPT static void spin_and_exit(void) {
    spin_short(STEP_MS);
    exit(0);
}

static void last_call(void) {
    ends_in_a_call(spin_and_exit);
}
#endif

static const struct {
    const char *name;
    void (*run)(void);
} steps[] = {
    {"shares", shares},
    {"renaming", renaming},
    {"thread", thread},
    {"children", children},
    {"ready", say_ready},
    {"await", await_input},
    {"forever", forever},
    {"family", waiting_family},
    {"crowd", crowd},
    {"relay", relay},
#ifdef __x86_64__
    {"frameless", call_frameless},
    {"last-call", last_call},
#endif
};

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        for (size_t s = 0; s < sizeof steps / sizeof *steps; s++)
            if (strcmp(argv[i], steps[s].name) == 0)
                steps[s].run();
    return 0;
}
