#include "cli/input.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "profile/error.h"
#include "profile/samples/perf_data.h"
#include "profile/text/text.h"

enum {
    MAGIC_SIZE = 8
};

/* Of today, from a machine of the other byte order, or from before 2012. */
static bool is_perf_magic(const char *head) {
    return g_strv_contains((const char *[]){"PERFILE2", "2ELIFREP", "PERFFILE", NULL}, head);
}

static bool read_stream(FILE *stream, const char *name, const char *event, struct profile *profile,
                        GError **error) {
    char head[MAGIC_SIZE + 1] = {0};
    size_t size = fread(head, 1, MAGIC_SIZE, stream);
    if (!is_perf_magic(head)) {
        /* C promises room to put back one byte; glibc has no limit. */
        while (size > 0)
            ungetc((unsigned char)head[--size], stream);
        return text_read(stream, name, event, profile, error);
    }
    struct stat status;
    if (fstat(fileno(stream), &status) == 0 && S_ISREG(status.st_mode))
        return perf_data_read(fileno(stream), name, event, profile, error);
    return perf_data_read_stream(head, size, stream, name, event, profile, error);
}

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
    bool is_read = read_stream(stream, name, event, profile, error);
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
