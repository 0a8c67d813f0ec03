/* The SIGSEGV handler that lets a write to an adopted page go through. */
#include <errno.h>
#include <sched.h>
#include <signal.h>

#include "perfmap/cache/adoption.h"

static struct sigaction previous;
static atomic_bool previous_has_run;
static bool installed;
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
static void on_fault(int number, siginfo_t *info, void *context) {
    if (info->si_code == SEGV_ACCERR && release(info->si_addr))
        return;
    bool was_sent = info->si_code <= 0;
    bool is_spent = previous.sa_flags & SA_RESETHAND && atomic_exchange(&previous_has_run, true);
    if (is_function(&previous) && !is_spent) {
        if (previous.sa_flags & SA_SIGINFO)
            previous.sa_sigaction(number, info, context);
        else
            previous.sa_handler(number);
    } else if (previous.sa_handler != SIG_IGN || !was_sent) {
        signal(number, SIG_DFL);
        if (was_sent) /* a fault repeats by itself */
            raise(number);
    }
}

int pm_faults_serve(struct adoption *adoption) {
    struct sigaction present;
    if (sigaction(SIGSEGV, NULL, &present) < 0)
        return -errno;
    served = adoption;
    /* A later handler may chain to ours, so chaining to that one could make a loop. */
    if (installed && is_function(&present) && present.sa_handler != previous.sa_handler)
        return 0;
    previous = present;
    previous_has_run = false;
    present.sa_sigaction = on_fault;
    present.sa_flags = (present.sa_flags | SA_SIGINFO) & (int)~SA_RESETHAND;
    installed = sigaction(SIGSEGV, &present, NULL) == 0;
    return installed ? 0 : -errno;
}

void pm_faults_inherit(void) {
    serving = 0;
}

void pm_faults_stop(void) {
    struct sigaction present;
    if (installed && sigaction(SIGSEGV, NULL, &present) == 0 && present.sa_sigaction == on_fault)
        installed = sigaction(SIGSEGV, &previous, NULL) < 0;
    served = NULL;
    while (serving)
        sched_yield();
}
