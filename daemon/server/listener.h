/* The listening socket: the one that systemd passed, or one of our own. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct listener {
    int fd;
    char *path; /* NULL if the socket is systemd's, which also removes it */
    ino_t inode;
};

/* `option` is --socket, or NULL. */
bool listener_open(struct listener *listener, const char *option, GError **error);
/* Removes its path, if it has made one. */
void listener_unlink(const struct listener *listener);
