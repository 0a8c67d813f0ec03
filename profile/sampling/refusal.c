#include "profile/sampling/refusal.h"

#include <errno.h>
#include <stdint.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/proc_files.h"

/* Above this, the kernels of Debian and Ubuntu let no ordinary user sample anything. */
#define PARANOID_FOR_OWN_PROCESSES 2

static char *lack_of_permission(int cause, pid_t pid) {
    if (pid != 0)
        return g_strdup_printf("may not sample process %d, which is another user's or has "
                               "privileges; run as that user or as root",
                               pid);
    int paranoid = kernel_setting("perf_event_paranoid", PARANOID_FOR_OWN_PROCESSES);
    if (paranoid > PARANOID_FOR_OWN_PROCESSES && cause == EACCES)
        return g_strdup_printf("kernel.perf_event_paranoid is %d, which forbids sampling; run "
                               "`sudo sysctl kernel.perf_event_paranoid=%d`, or run as root",
                               paranoid, PARANOID_FOR_OWN_PROCESSES);
    return g_strdup_printf("a seccomp filter or a security module forbids perf_event_open "
                           "(kernel.perf_event_paranoid is %d); give a container CAP_PERFMON, or "
                           "record from outside it with -p",
                           paranoid);
}

static char *reason_for(int cause, pid_t pid) {
    struct rlimit descriptors = {0};
    switch (cause) {
    case EACCES:
    case EPERM:
        return lack_of_permission(cause, pid);
    case EMFILE:
        getrlimit(RLIMIT_NOFILE, &descriptors);
        return g_strdup_printf("sampling takes a descriptor for each thread on each processor, and "
                               "the limit is %ju; raise it with `ulimit -n`",
                               (uintmax_t)descriptors.rlim_cur);
    case ESRCH:
        return g_strdup_printf("no process %d is running", pid);
    case ENOSYS:
        return g_strdup("this kernel or sandbox has no perf_event_open");
    default:
        return g_strdup_printf("cannot sample: perf_event_open: %s", g_strerror(cause));
    }
}

bool explain_refusal(int cause, pid_t pid, GError **error) {
    g_autofree char *reason = reason_for(cause, pid);
    fail_with(error, ERROR_SYSTEM, "%s", reason);
    return false;
}
