#include "profile/record/stop_signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"

static bool is_ignored(int signal) {
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

int stop_signals_open(bool runs_command, sigset_t *old_mask) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    if (!is_ignored(SIGHUP)) /* as under nohup */
        sigaddset(&signals, SIGHUP);
    int fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    /* Ctrl-\ is meant for the command: a JVM prints its threads and runs on. */
    if (runs_command)
        sigaddset(&signals, SIGQUIT);
    sigprocmask(SIG_BLOCK, &signals, old_mask);
    return fd;
}

bool stop_signals_read(int fd, struct ending *ending) {
    static uint64_t none_until;
    uint64_t now = clock_now_ns();
    struct signalfd_siginfo info;
    if (read(fd, &info, sizeof info) != sizeof info) {
        none_until = now;
        return false;
    }
    ending->not_before = none_until;
    /* A shell's background jobs ignore SIGINT, and the command has inherited that. */
    ending->signal = is_ignored((int)info.ssi_signo) ? SIGTERM : (int)info.ssi_signo;
    ending->from_terminal = ending->signal == SIGINT && info.ssi_code == SI_KERNEL;
    return true;
}
