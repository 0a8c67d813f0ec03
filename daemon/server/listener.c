#include "daemon/server/listener.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "daemon/protocol.h"

static int new_socket(void) {
    return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

/* Removes the socket of a daemon that was killed, and nothing else. */
static bool clear_path(const struct sockaddr_un *address, GError **error) {
    const char *path = address->sun_path;
    struct stat status;
    if (lstat(path, &status) < 0)
        return true;
    if (!S_ISSOCK(status.st_mode)) {
        g_set_error(error, DAEMON_ERROR, DAEMON_ERROR_FAILED, "%s exists and is not a socket",
                    path);
        return false;
    }
    int fd = new_socket();
    bool stale =
        connect(fd, (const struct sockaddr *)address, sizeof *address) < 0 && errno == ECONNREFUSED;
    close(fd);
    if (stale)
        unlink(path);
    else
        g_set_error(error, DAEMON_ERROR, DAEMON_ERROR_FAILED, "another daemon is listening at %s",
                    path);
    return stale;
}

static int listen_at(const char *path, GError **error) {
    struct sockaddr_un address;
    if (!socket_address(path, &address, error) || !clear_path(&address, error))
        return -1;
    int fd = new_socket();
    /* Anyone may connect: each request is judged by its sender's credentials. */
    mode_t mask = umask(0111);
    bool bound = bind(fd, (struct sockaddr *)&address, sizeof address) == 0;
    umask(mask);
    if (bound && listen(fd, SOMAXCONN) == 0)
        return fd;
    g_set_error(error, DAEMON_ERROR, DAEMON_ERROR_FAILED, "cannot listen at %s: %s", path,
                errno == ENOENT ? "its folder does not exist" : g_strerror(errno));
    close(fd);
    return -1;
}

static int take_passed_socket(int count, GError **error) {
    if (count == 1 && sd_is_socket(SD_LISTEN_FDS_START, AF_UNIX, SOCK_STREAM, true) > 0)
        return g_unix_set_fd_nonblocking(SD_LISTEN_FDS_START, TRUE, error) ? SD_LISTEN_FDS_START
                                                                           : -1;
    g_set_error(error, DAEMON_ERROR, DAEMON_ERROR_FAILED,
                "socket activation must pass exactly one listening Unix stream socket");
    return -1;
}

static char *prepare_default_path(void) {
    char *path = default_socket();
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, geteuid() == 0 ? 0755 : 0700);
    return path;
}

static ino_t inode_at(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 ? status.st_ino : 0;
}

struct listener *listener_open(const char *option, GError **error) {
    g_autofree char *path = NULL;
    int passed = sd_listen_fds(true);
    if (passed == 0)
        path = chosen_socket(option) ? g_strdup(chosen_socket(option)) : prepare_default_path();
    int fd = path ? listen_at(path, error) : take_passed_socket(passed, error);
    if (fd < 0)
        return NULL;
    struct listener *listener = g_new(struct listener, 1);
    *listener = (struct listener){.fd = fd, .path = g_steal_pointer(&path)};
    if (listener->path)
        listener->inode = inode_at(listener->path);
    return listener;
}

void listener_close(struct listener *listener) {
    /* If its socket was removed, the one there now is another daemon's. */
    if (listener->path && inode_at(listener->path) == listener->inode)
        unlink(listener->path);
    close(listener->fd);
    g_free(listener->path);
    g_free(listener);
}
