/* The SIGSEGV handler that lets a write to an adopted page go through. */
#include <errno.h>
#include <sched.h>
#include <signal.h>

#include "perfmap/cache/adoption.h"

/*
 * A handler that has taken the place of ours may or may not chain to it, and nothing tells which.
 * To go on top of that one without making a loop, we need another entry point.
 */
enum {
    LAYERS = 4
};

static struct layer {
    struct sigaction previous;
    atomic_bool previous_has_run;
    bool is_used;
} layers[LAYERS];

static struct adoption *_Atomic served;
static atomic_uint serving; /* threads that may be using `served` */

static bool release(const void *address) {
    serving++;
    struct adoption *adoption = served;
    bool released = adoption && pm_adoption_release(adoption, (uintptr_t)address) == 0;
    if (released) {
        adoption->was_written = true;
        adoption->has_releases = true;
    }
    serving--;
    return released;
}

static bool is_function(const struct sigaction *action) {
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

/* Most faults are the host's own: null checks, safepoint polls and stack overflows. */
static void on_fault(struct layer *layer, int number, siginfo_t *info, void *context) {
    if (info->si_code == SEGV_ACCERR && release(info->si_addr))
        return;
    const struct sigaction *previous = &layer->previous;
    bool was_sent = info->si_code <= 0;
    bool is_spent =
        previous->sa_flags & SA_RESETHAND && atomic_exchange(&layer->previous_has_run, true);
    if (is_function(previous) && !is_spent) {
        if (previous->sa_flags & SA_SIGINFO)
            previous->sa_sigaction(number, info, context);
        else
            previous->sa_handler(number);
    } else if (previous->sa_handler != SIG_IGN || !was_sent) {
        signal(number, SIG_DFL);
        if (was_sent) /* a fault repeats by itself */
            raise(number);
    }
}

#define ENTRY(i)                                                        \
    static void entry_##i(int number, siginfo_t *info, void *context) { \
        on_fault(&layers[i], number, info, context);                    \
    }
ENTRY(0)
ENTRY(1)
ENTRY(2)
ENTRY(3)

static void (*const entries[LAYERS])(int, siginfo_t *, void *) = {entry_0, entry_1, entry_2,
                                                                  entry_3};

static int install(size_t i, struct sigaction action) {
    layers[i] = (struct layer){.previous = action, .is_used = true};
    action.sa_sigaction = entries[i];
    action.sa_flags = (action.sa_flags | SA_SIGINFO) & (int)~SA_RESETHAND;
    return sigaction(SIGSEGV, &action, NULL) < 0 ? -errno : 0;
}

static int put_in_place(void) {
    struct sigaction present;
    if (sigaction(SIGSEGV, NULL, &present) < 0)
        return -errno;
    size_t unused = LAYERS;
    for (size_t i = 0; i < LAYERS; i++) {
        if (present.sa_sigaction == entries[i])
            return 0;
        if (!layers[i].is_used)
            unused = i;
        else if (present.sa_handler == layers[i].previous.sa_handler)
            return install(i, present); /* the host has put its old handler back */
    }
    /* One that came while ours was in use is bound to chain to it. */
    if (served && is_function(&present))
        return 0;
    return unused < LAYERS ? install(unused, present) : -EBUSY;
}

int pm_faults_serve(struct adoption *adoption) {
    int error = put_in_place();
    if (!error)
        served = adoption;
    return error;
}

void pm_faults_inherit(void) {
    serving = 0;
}

void pm_faults_stop(void) {
    struct sigaction present = {0};
    sigaction(SIGSEGV, NULL, &present);
    for (size_t i = 0; i < LAYERS; i++)
        if (present.sa_sigaction == entries[i])
            layers[i].is_used = sigaction(SIGSEGV, &layers[i].previous, NULL) < 0;
    served = NULL;
    while (serving)
        sched_yield();
}
