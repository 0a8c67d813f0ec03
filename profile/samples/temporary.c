#include "profile/samples/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "profile/error.h"

/* /tmp comes last because it is often memory. */
static const char *temporary_folder(void) {
    const char *chosen = g_getenv("TMPDIR");
    if (chosen && *chosen)
        return chosen;
    return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

static void set_error(GError **error, int cause) {
    g_set_error(error, PROFILE_ERROR, PROFILE_ERROR_SYSTEM,
                "cannot keep samples in %s: %s; set TMPDIR to a folder with room",
                temporary_folder(), g_strerror(cause));
}

int open_temporary_file(GError **error) {
    g_autofree char *path = g_build_filename(temporary_folder(), "stubscope-XXXXXX", NULL);
    int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        set_error(error, errno);
    else
        unlink(path);
    return fd;
}

gboolean write_temporary_file(int fd, const void *bytes, size_t size, GError **error) {
    struct sigaction old_action;
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, &old_action);
    size_t done = 0;
    while (done < size) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
        if (written < 0) {
            set_error(error, errno);
            break;
        }
        done += (size_t)written;
    }
    sigaction(SIGXFSZ, &old_action, NULL);
    return done == size;
}
