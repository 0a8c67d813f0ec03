#include "jvmti/attach/lease.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "jvmti/attach/target.h"

#define PAUSE_US 5000

struct jvm_lease {
    pid_t pid;
    int folder_fd;
};

static int open_folder(pid_t pid) {
    g_autofree char *path = process_path(pid, "ns");
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static bool is_refused(int folder_fd, int kind) {
    return flock(folder_fd, kind | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

static void wait_for_detach(int folder_fd) {
    gint64 deadline = deadline_in(TIMEOUT_SECONDS);
    while (is_refused(folder_fd, LOCK_SH) && g_get_monotonic_time() < deadline)
        g_usleep(PAUSE_US);
}

struct jvm_lease *jvm_lease_take(pid_t pid) {
    struct jvm_lease *lease = g_new(struct jvm_lease, 1);
    *lease = (struct jvm_lease){pid, open_folder(pid)};
    wait_for_detach(lease->folder_fd);
    return lease;
}

/* The folder stays with its process, even if another has taken the id. */
static bool has_ended(const struct jvm_lease *lease) {
    return faccessat(lease->folder_fd, "pid", F_OK, AT_SYMLINK_NOFOLLOW) != 0 ||
           !process_is_running(lease->pid);
}

static enum lease_end release(const struct jvm_lease *lease, GError **error) {
    if (has_ended(lease))
        return LEASE_JVM_ENDED;
    /* A refused conversion gives up the shared lock, so of two that end together, one is last. A
     * JVM that does not listen has had no attach. */
    struct target jvm = {.pid = lease->pid};
    if (is_refused(lease->folder_fd, LOCK_EX) || !process_identify(jvm.pid, &jvm.identity, NULL) ||
        !jvm_has_agent(jvm.pid) || !target_is_listening(&jvm))
        return has_ended(lease) ? LEASE_JVM_ENDED : LEASE_RELEASED;
    g_autoptr(GError) cause = NULL;
    const struct jvm_attach_options request = {.detach = true, .temporary = true};
    g_auto(GStrv) messages = jvm_attach(jvm.pid, &request, &cause);
    if (messages || cause->code == ERROR_UNSUPPORTED)
        return LEASE_RELEASED;
    if (jvm_is_ending(jvm.pid))
        return LEASE_JVM_ENDED;
    fail_with(error, ERROR_SYSTEM, "the agent runs on until `stubscope detach %d`, because %s",
              jvm.pid, cause->message);
    return LEASE_FAILED;
}

enum lease_end jvm_lease_end(struct jvm_lease *lease, GError **error) {
    enum lease_end result = release(lease, error);
    close_if_open(lease->folder_fd);
    g_free(lease);
    return result;
}

bool jvm_detach(pid_t pid, GError **error) {
    SCOPED_FD folder_fd = open_folder(pid);
    wait_for_detach(folder_fd);
    if (is_refused(folder_fd, LOCK_EX))
        return fail_with(error, ERROR_SYSTEM,
                         "a stubscope record or trace is using the agent in JVM %d; end that first",
                         pid);
    g_auto(GStrv) messages = jvm_attach(pid, &(struct jvm_attach_options){.detach = true}, error);
    return messages;
}
