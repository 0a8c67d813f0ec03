#include "profile/symbolizer/perf_map_search.h"

#include <fcntl.h>
#include <unistd.h>

#include "profile/published/process_files.h"

/* The daemon finishes its host-side map just after a process has gone. */
#define AFTERMATH_US (5 * G_USEC_PER_SEC)
#define CLOCK_SLACK_US 2000

bool written_by_successor(const struct recorded_process *process, const struct session *session,
                          const struct stat *status) {
    bool live = session->options.live;
    if (process->pid_reused && !live)
        return true;
    int64_t slack =
        live && (process->identified || process->pid_reused) ? CLOCK_SLACK_US : AFTERMATH_US;
    if (process->gone_by && microseconds_of(&status->st_mtim) > process->gone_by + slack)
        return true;
    struct process_identity present;
    return !live && process_identify(process->pid, &present, NULL) &&
           present.started > session_latest(session, process->began) &&
           !written_before(status, present.started);
}

static int keep_if_own(const struct recorded_process *process, const struct session *session,
                       int fd, enum doubt *doubt) {
    struct stat status;
    if (fd < 0)
        return -1;
    if (fstat(fd, &status) == 0 && !written_before(&status, process->born_after) &&
        !written_by_successor(process, session, &status) &&
        (!process->identified || owner_is_trusted(&status, process->identity.user)))
        return fd;
    *doubt = DOUBT_STALE_MAP;
    close(fd);
    return -1;
}

static int try_map(const struct recorded_process *process, struct session *session, int root,
                   pid_t pid, struct mapped_file *map, enum doubt *doubt) {
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", pid);
    int handle = open_in_root(root, path);
    if (handle < 0)
        return -1;
    close(handle);
    struct stat status;
    *doubt = DOUBT_PUBLISHED_UNREADABLE;
    int fd = keep_if_own(process, session, open_regular_file(root, path, &status, NULL), doubt);
    if (fd >= 0 || map->held < 0) {
        map->path = locations_keep(session->locations, path);
        map->root = root;
    }
    return fd;
}

int perf_map_open(const struct recorded_process *process, struct session *session,
                  struct mapped_file *map, enum doubt *doubt) {
    *doubt = DOUBT_NOTHING_PUBLISHED;
    int fd = -1;
    if (process->identified)
        fd = try_map(process, session, process->root, process->identity.inner_pid, map, doubt);
    if (fd < 0 && map->held >= 0)
        fd = keep_if_own(process, session, fcntl(map->held, F_DUPFD_CLOEXEC, 0), doubt);
    if (fd < 0)
        fd = try_map(process, session, AT_FDCWD, process->pid, map, doubt);
    return fd;
}
