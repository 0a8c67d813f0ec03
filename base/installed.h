/* The files that are installed with this program, for other programs to load. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Its path, in the installed tree or the build's, for g_free; or NULL. */
char *installed_library(const char *name, GError **error);

bool others_may_read(const char *path);

/* Copies these files to a new folder with a plain path, where all users can read them, and returns
 * that; NULL if there is no such place. NULL ends the names. */
char *public_copy_new(const char *const *names);
/* Removes the folder and its files, and frees the string. */
void public_copy_remove(char *folder);
