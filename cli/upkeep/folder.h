/* Folders, reached by descriptor and never through a symbolic link. */
#pragma once

#include <glib.h>

#include "perfmap/files/leftover.h"

typedef struct folder {
    int fd;
    char *path; /* only for messages */
} Folder;

/* Refuses a symbolic link in the path's last part only. Sets errno on failure. */
struct folder *folder_open(const char *path);
/* NULL if `entry` is no longer the folder that was listed. */
struct folder *folder_enter(const struct folder *parent, const struct leftover *entry);
void folder_close(struct folder *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Folder, folder_close)

/* An array of struct leftover *: the files and folders that the caller may remove. It is empty if
 * `folder` is NULL. */
GPtrArray *folder_list(const struct folder *folder);
