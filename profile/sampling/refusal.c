#include "profile/sampling/refusal.h"

#include <errno.h>
#include <stdint.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/proc_files.h"

static bool explain_denial(int cause, pid_t pid, GError **error) {
    if (pid == EVERY_PROCESS)
        return fail_with(error, ERROR_SYSTEM,
                         "may not sample a cgroup, a unit or the whole machine; run as root, or "
                         "record your own processes with -p");
    if (pid != 0)
        return fail_with(error, ERROR_SYSTEM,
                         "may not sample process %d, which is another user's or has privileges; "
                         "run as that user or as root",
                         pid);
    int paranoid = kernel_setting("perf_event_paranoid", PARANOID_FOR_OWN_PROCESSES);
    if (paranoid > PARANOID_FOR_OWN_PROCESSES && cause == EACCES)
        return fail_with(error, ERROR_SYSTEM,
                         "kernel.perf_event_paranoid is %d, which forbids sampling; run "
                         "`sudo sysctl kernel.perf_event_paranoid=%d`, or run as root",
                         paranoid, PARANOID_FOR_OWN_PROCESSES);
    return fail_with(error, ERROR_SYSTEM,
                     "a seccomp filter or a security module forbids perf_event_open "
                     "(kernel.perf_event_paranoid is %d); give a container CAP_PERFMON, or record "
                     "from outside it with -p",
                     paranoid);
}

bool explain_refusal(int cause, pid_t pid, GError **error) {
    struct rlimit descriptors = {0};
    switch (cause) {
    case EACCES:
    case EPERM:
        return explain_denial(cause, pid, error);
    case EMFILE:
        getrlimit(RLIMIT_NOFILE, &descriptors);
        return fail_with(error, ERROR_SYSTEM,
                         "sampling takes a descriptor for each thread on each processor, and the "
                         "limit is %ju; raise it with `ulimit -n`",
                         (uintmax_t)descriptors.rlim_cur);
    case ESRCH:
        return fail_with(error, ERROR_SYSTEM, "there is no process %d", pid);
    case ENOSYS:
        return fail_with(error, ERROR_SYSTEM, "this kernel or sandbox has no perf_event_open");
    default:
        return fail_with(error, ERROR_SYSTEM, "cannot sample: perf_event_open: %s",
                         g_strerror(cause));
    }
}
