/* The listening socket: the one that systemd passed, or one of our own. */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct listener {
    int fd;
    char *path; /* NULL if the socket is systemd's, which also removes it */
    ino_t inode;
} Listener;

/* `option` is --socket, or NULL. */
struct listener *listener_open(const char *option, GError **error);
void listener_close(struct listener *listener);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listener, listener_close)
