#include "cli/input.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "profile/error.h"
#include "profile/text/text.h"

struct profile *read_profile(const char *path, const char *event, GError **error) {
    bool is_standard_input = strcmp(path, "-") == 0;
    const char *name = is_standard_input ? "standard input" : path;
    FILE *stream = is_standard_input ? stdin : fopen(path, "re");
    if (!stream) {
        g_set_error(error, PROFILE_ERROR, PROFILE_ERROR_SYSTEM, "cannot read %s: %s", path,
                    g_strerror(errno));
        return NULL;
    }
    g_autoptr(Profile) profile = profile_new();
    bool is_read = text_read(stream, name, event, profile, error);
    if (!is_standard_input)
        fclose(stream);
    if (!profile_info(profile)->title)
        profile_info(profile)->title = g_path_get_basename(name);
    return is_read ? g_steal_pointer(&profile) : NULL;
}

bool is_same_file(const char *path, const char *other) {
    struct stat first, second;
    return strcmp(path, "-") != 0 && stat(path, &first) == 0 && stat(other, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}
