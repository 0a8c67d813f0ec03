#include "profile/record/descendants.h"

#include <poll.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/process.h"

#define RELAY_POLL_MILLISECONDS 20

/* Forwards stop signals to the recorder, and exits with its status. */
G_NORETURN static void relay_to(pid_t recorder, int signal_fd) {
    for (int status;;) {
        poll(&(struct pollfd){.fd = signal_fd, .events = POLLIN}, 1, RELAY_POLL_MILLISECONDS);
        struct ending ending;
        if (stop_signals_read(signal_fd, &ending) && !ending.from_terminal)
            kill(recorder, ending.signal);
        for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
            if (pid == recorder)
                _exit(shell_status(status));
    }
}

bool adopt_descendants(int signal_fd) {
    /* `server & exec stubscope` leaves us a child, and process 1 gets everyone's orphans. Those
     * would look like the command's descendants, so we continue in a new process. */
    siginfo_t info;
    if (getpid() == 1 || waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0) {
        pid_t recorder = fork();
        if (recorder < 0)
            return false;
        if (recorder > 0)
            relay_to(recorder, signal_fd);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    }
    return prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

/* `pidfds` has, by pid, the descendants found so far. If the parent still runs after its pid was
 * read, that pid was not reused. If it has ended, the child has a new parent, so look again. */
static bool is_descendant(GHashTable *pidfds, pid_t pid) {
    for (pid_t parent, last = 0; (parent = parent_of(pid)) != last; last = parent) {
        gpointer pidfd;
        if (parent == getpid() ||
            (g_hash_table_lookup_extended(pidfds, GINT_TO_POINTER(parent), NULL, &pidfd) &&
             poll(&(struct pollfd){.fd = GPOINTER_TO_INT(pidfd), .events = POLLIN}, 1, 0) == 0))
            return true;
    }
    return false;
}

static void close_pidfd(gpointer pidfd) {
    close(GPOINTER_TO_INT(pidfd));
}

/* An array of pid_t, parents first. Empty if /proc belongs to another pid namespace. */
static GArray *list_descendants(void) {
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    if (!self || g_ascii_strtoll(self, NULL, 10) != getpid())
        return g_array_new(FALSE, FALSE, sizeof(pid_t));
    return g_array_remove_index(family_of(getpid()), 0);
}

/* One that was born after the terminal's signal has not had it. We cannot tell exactly, so this
 * leaves out those that the signal would not simply end: they could take a repeat for a second
 * Ctrl-C. Even one that ignores it could, in sigwait, where /proc does not show it as blocked. */
static bool may_have_missed(pid_t pid, struct ending ending) {
    struct process_identity process;
    if (!process_identify(pid, &process, NULL))
        return false;
    uint64_t survived = process.caught_signals | process.blocked_signals | process.ignored_signals;
    return process.started_monotonic + (uint64_t)clock_tick_ns() >= ending.not_before &&
           !(survived >> (ending.signal - 1) & 1);
}

void signal_descendants(pid_t child, struct ending ending, GHashTable *signalled) {
    g_autoptr(GArray) family = list_descendants();
    if (child)
        g_array_prepend_val(family, child);
    g_autoptr(GHashTable) pidfds = g_hash_table_new_full(NULL, NULL, NULL, close_pidfd);
    /* Parents come first, so that a script does not go on to its next command. */
    for (guint i = 0; i < family->len; i++) {
        pid_t pid = g_array_index(family, pid_t, i);
        if (g_hash_table_contains(signalled, GINT_TO_POINTER(pid)))
            continue;
        /* Opened before the check: if the pid is reused, the signal reaches nobody. */
        int pidfd = pidfd_open(pid, 0);
        if (pidfd < 0)
            continue;
        if (pid != child && !is_descendant(pidfds, pid)) {
            close(pidfd);
            continue;
        }
        g_hash_table_insert(pidfds, GINT_TO_POINTER(pid), GINT_TO_POINTER(pidfd));
        bool terminal_sent_it = ending.from_terminal && getpgid(pid) == getpgrp();
        if (!terminal_sent_it)
            pidfd_send_signal(pidfd, ending.signal, NULL, 0);
        if (!terminal_sent_it || pid == child || !may_have_missed(pid, ending))
            g_hash_table_add(signalled, GINT_TO_POINTER(pid));
        pidfd_send_signal(pidfd, SIGCONT, NULL, 0);
    }
}

pid_t any_descendant(void) {
    g_autoptr(GArray) family = list_descendants();
    return family->len > 0 ? g_array_index(family, pid_t, 0) : 0;
}
