#include "jvmti/agent/sigsegv_handler.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "jvmti/agent/callback_gate.h"
#include "jvmti/agent/messages.h"
#include "jvmti/agent/publisher.h"

static struct sigaction previous;
static bool installed;

static bool release(const void *address) {
    static const char message[] =
        MESSAGE_PREFIX "the JVM wrote to a page that was moved for "
                       "probes; the stubs on that page can no longer be probed\n";
    static atomic_flag logged = ATOMIC_FLAG_INIT;
    int saved_errno = errno;
    SCOPED_GATE(is_open);
    bool released = is_open && perfmap_release_page(publisher_map(), address) == 0;
    if (released && !atomic_flag_test_and_set(&logged))
        (void)!write(STDERR_FILENO, message, sizeof message - 1);
    errno = saved_errno;
    return released;
}

/* Most faults are the JVM's own: null checks, safepoint polls and stack overflows. */
static void on_fault(int signal, siginfo_t *info, void *context) {
    if (info->si_code == SEGV_ACCERR && release(info->si_addr))
        return;
    if (previous.sa_handler == SIG_DFL || previous.sa_handler == SIG_IGN)
        sigaction(signal, &previous, NULL); /* the fault repeats, with the default action */
    else if (previous.sa_flags & SA_SIGINFO)
        previous.sa_sigaction(signal, info, context);
    else
        previous.sa_handler(signal);
}

bool sigsegv_handler_install(void) {
    if (installed)
        return true;
    if (sigaction(SIGSEGV, NULL, &previous) != 0)
        return false;
    struct sigaction ours = previous;
    ours.sa_sigaction = on_fault;
    ours.sa_flags |= SA_SIGINFO;
    installed = sigaction(SIGSEGV, &ours, NULL) == 0;
    return installed;
}

void sigsegv_handler_remove(void) {
    struct sigaction present;
    if (installed && sigaction(SIGSEGV, NULL, &present) == 0 && present.sa_sigaction == on_fault)
        installed = sigaction(SIGSEGV, &previous, NULL) != 0;
}
