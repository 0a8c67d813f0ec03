/* Runs `perf script` on a perf.data that holds what only perf decodes. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "profile/formats/perf_data/perf_file.h"

#define ERROR_TAIL_SIZE 400

/* perf refuses to print times unless every event has them, so then all count as having none. */
static const char *fields_to_print(struct perf_file *file) {
    bool has_times = true;
    for (guint i = 0; i < file->events->len; i++) {
        const struct perf_file_event *event = file->events->pdata[i];
        if (event->attr.type != PERF_TYPE_SOFTWARE || event->attr.config != PERF_COUNT_SW_DUMMY)
            has_times &= (event->attr.sample_type & PERF_SAMPLE_TIME) != 0;
    }
    for (guint i = 0; !has_times && i < file->events->len; i++) {
        struct perf_file_event *event = file->events->pdata[i];
        event->attr.sample_type &= ~(uint64_t)PERF_SAMPLE_TIME;
    }
    return has_times ? "pid,tid,time,period,event,ip,dso" : "pid,tid,period,event,ip,dso";
}

/* Returns the pipe with perf's text, or NULL. */
static FILE *start_perf(struct perf_file *file, const char *foreign, int error_fd, GPid *perf,
                        GError **error) {
    /* --force: the file's owner is no concern, since the user named it and we have read it. */
    const char *const command[] = {"perf",
                                   "script",
                                   "--force",
                                   "--input=/proc/self/fd/0",
                                   "--show-task-events",
                                   "--no-inline",
                                   "--ns",
                                   "--show-mmap-events",
                                   "--show-lost-events",
                                   "--max-stack=1024",
                                   "--fields",
                                   fields_to_print(file),
                                   NULL};
    g_autoptr(GError) cause = NULL;
    int output;
    if (!g_spawn_async_with_pipes_and_fds(
            NULL, command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
            file->fd, -1, error_fd, NULL, NULL, 0, perf, NULL, &output, NULL, &cause)) {
        fail_with(error, ERROR_UNSUPPORTED,
                  "%s has %s, which take `perf script` to read: %s; install perf (Debian's "
                  "linux-perf)",
                  file->name, foreign, cause->message);
        return NULL;
    }
    return fdopen(output, "r");
}

/* The end of perf's standard error says why it stopped. */
static void note_failure(struct perf_file *file, int error_fd, int status) {
    char text[ERROR_TAIL_SIZE + 1] = "";
    off_t size = lseek(error_fd, 0, SEEK_END);
    if (pread(error_fd, text, ERROR_TAIL_SIZE, MAX(size - ERROR_TAIL_SIZE, 0)) <= 0)
        g_strlcpy(text, WIFSIGNALED(status) ? g_strsignal(WTERMSIG(status)) : "it gave no reason",
                  sizeof text);
    g_autofree char *earlier = file->damage;
    file->damage = g_strdup_printf("%s%c perf script failed: %s", earlier ? earlier : file->name,
                                   earlier ? ';' : ':', g_strstrip(g_strdelimit(text, "\n", ' ')));
}

bool perf_file_read_through_perf(struct perf_file *file, const char *foreign, GError **error) {
    int error_fd = memfd_create("perf-script-errors", MFD_CLOEXEC);
    GPid perf;
    FILE *text = start_perf(file, foreign, error_fd, &perf, error);
    bool read = text && perf_file_read_script(file, text, error);
    if (text) {
        fclose(text);
        int status = 0;
        TEMP_FAILURE_RETRY(waitpid(perf, &status, 0));
        if (status != 0)
            note_failure(file, error_fd, status);
    }
    close(error_fd);
    return read;
}
