#include "daemon/server/listener.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "base/error.h"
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
    if (!S_ISSOCK(status.st_mode))
        return fail_with(error, ERROR_SYSTEM,
                         "%s exists and is not a socket; remove it, or give --socket", path);
    int fd = new_socket();
    bool stale =
        connect(fd, (const struct sockaddr *)address, sizeof *address) < 0 && errno == ECONNREFUSED;
    close(fd);
    if (!stale)
        return fail_with(error, ERROR_SYSTEM,
                         "another daemon is listening at %s; stop it, or give --socket", path);
    unlink(path);
    return true;
}

static bool listen_at(int fd, const char *path, GError **error) {
    struct sockaddr_un address;
    if (!socket_address(path, &address, error) || !clear_path(&address, error))
        return false;
    /* Anyone may connect: each request is judged by its sender's credentials. */
    mode_t mask = umask(0111);
    bool bound = bind(fd, (struct sockaddr *)&address, sizeof address) == 0;
    umask(mask);
    return (bound && listen(fd, SOMAXCONN) == 0) ||
           fail_with(error, ERROR_SYSTEM, "cannot listen at %s: %s", path,
                     errno == ENOENT ? "its folder does not exist" : g_strerror(errno));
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

bool listener_open(struct listener *listener, const char *option, GError **error) {
    int passed = sd_listen_fds(true);
    *listener = (struct listener){.fd = passed ? SD_LISTEN_FDS_START : new_socket()};
    if (passed == 1 && sd_is_socket(listener->fd, AF_UNIX, SOCK_STREAM, true) > 0)
        return g_unix_set_fd_nonblocking(listener->fd, TRUE, error);
    if (passed)
        return fail_with(error, ERROR_SYSTEM,
                         "socket activation must pass exactly one listening Unix stream socket");
    g_autofree char *path = g_strdup(chosen_socket(option)) ?: prepare_default_path();
    if (!listen_at(listener->fd, path, error))
        return false;
    listener->inode = inode_at(path);
    listener->path = g_steal_pointer(&path);
    return true;
}

void listener_unlink(const struct listener *listener) {
    /* If its socket was removed, the one there now is another daemon's. */
    if (listener->path && inode_at(listener->path) == listener->inode)
        unlink(listener->path);
}
