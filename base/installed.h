/* The files that are installed with this program, for other programs to load. */
#pragma once

#include <glib.h>

/* Its path, in the installed tree or the build's, for g_free; or NULL. */
char *installed_library(const char *name, GError **error);

/* If other users cannot read these files, copies them to a new folder where they can, and returns
 * that. Otherwise, or if there is no such place, NULL. NULL ends the names. */
char *public_copy_if_private(const char *const *names);
/* Removes the folder and its files, and frees the string. */
void public_copy_remove(char *folder);
