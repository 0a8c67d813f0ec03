#include "daemon/helper/helper.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "daemon/helper/host_files.h"
#include "daemon/helper/inspect.h"

#define FIRST_FREE_FD 3

/* Moves the descriptors to 3, 4 and so on, and closes all above. They are in ascending order. */
static void keep_only(struct descriptors *kept) {
    for (unsigned i = 0; i < kept->count; i++)
        kept->fds[i] = dup2(kept->fds[i], FIRST_FREE_FD + (int)i);
    close_range(FIRST_FREE_FD + kept->count, ~0u, 0);
}

static bool do_job(const struct helper_request *request, const struct descriptors *passed,
                   const struct attacher *attacher) {
    int socket = passed->fds[0];
    switch (request->kind) {
    case HELPER_SCAN:
        return scan_processes(attacher, socket);
    case HELPER_INSPECT:
        return inspect_process(&request->producer, socket);
    case HELPER_MAKE_MAP:
        return make_host_map(request, socket);
    case HELPER_COPY:
        return passed->count == 2 && copy_to_symfs(request, passed->fds[1]);
    }
    return false;
}

static bool start_job(int socket, const struct attacher *attacher) {
    struct helper_request request;
    struct descriptors passed;
    if (!message_receive(socket, &request, sizeof request, &passed))
        return false;
    request.path[sizeof request.path - 1] = '\0';
    if (passed.count && fork() == 0) {
        alarm(HELPER_JOB_SECONDS);
        keep_only(&passed);
        if (do_job(&request, &passed, attacher))
            send_report(passed.fds[0], &(struct helper_report){.kind = HELPER_DONE}, -1);
        _exit(EXIT_SUCCESS);
    }
    descriptors_close(&passed);
    return true;
}

static void serve(int socket, struct attacher *attacher) {
    struct pollfd waits[] = {{.fd = socket, .events = POLLIN},
                             {.fd = attacher_changes_fd(attacher), .events = POLLIN}};
    while (TEMP_FAILURE_RETRY(poll(waits, G_N_ELEMENTS(waits), -1)) > 0) {
        if (waits[0].revents && !start_job(socket, attacher))
            return;
        if (waits[1].revents && attacher_follow_changes(attacher))
            send_report(socket, &(struct helper_report){.kind = HELPER_ATTACHED}, -1);
    }
}

static void run(int socket, const struct attach_options *options) {
    prctl(PR_SET_NAME, "stubscoped-help");
    signal(SIGCHLD, SIG_IGN);
    g_autoptr(GError) error = NULL;
    struct descriptors maps = {.count = CODE_RING_MAPS};
    struct attacher *attacher = attacher_new(options, maps.fds, &error);
    struct helper_report first = {.kind = attacher ? HELPER_READY : HELPER_RING_OFF};
    if (!attacher) {
        g_strlcpy(first.text, error->message, sizeof first.text);
        send_report(socket, &first, -1);
    } else if (message_send(socket, &first, sizeof first, &maps)) {
        serve(socket, attacher);
    }
}

bool helper_start(struct helper *helper, const struct attach_options *options, GError **error) {
    int ends[2];
    pid_t pid = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (pid < 0)
        return fail_with(error, ERROR_SYSTEM, "cannot start the helper: %s", g_strerror(errno));
    if (pid == 0) {
        struct descriptors own = {1, {ends[1]}};
        keep_only(&own);
        run(own.fds[0], options);
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    *helper = (struct helper){pid, ends[0]};
    return true;
}

void helper_stop(struct helper *helper) {
    if (!helper->pid)
        return;
    close(helper->socket);
    TEMP_FAILURE_RETRY(waitpid(helper->pid, NULL, 0));
    helper->pid = 0;
}
