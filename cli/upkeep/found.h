/* Files and folders, reached by descriptor and never through a symbolic link. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/stat.h>

struct found {
    const struct folder *folder; /* that holds it */
    char *name;
    struct stat status;
};

typedef struct folder {
    int fd;
    char *path; /* only for messages */
    struct stat status;
} Folder;

/* Each sets errno on failure. Only the path's last part must be no link. */
struct folder *folder_open(const char *path);
struct folder *folder_enter(const struct found *entry);
void folder_close(struct folder *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Folder, folder_close)

/* An array of struct found *: the files and folders that the caller may remove. `names` may be
 * NULL. */
GPtrArray *folder_list(const struct folder *folder, const GRegex *names);
/* Likewise, for one name; or NULL. */
struct found *folder_find(const struct folder *folder, const char *name);
void found_free(struct found *entry);
typedef struct found Found;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Found, found_free)

/* A descriptor for reading the regular file that was found, or -1. */
int found_open(const struct found *file);
