#include "cli/input.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/error.h"
#include "base/text.h"
#include "perfmap/files/descriptor.h"
#include "profile/formats/pprof/pprof.h"
#include "profile/formats/text/text.h"
#include "profile/perf_data.h"

enum {
    HEAD_SIZE = 1024
};

/* The current magic number, the same in the other byte order, and the one from before 2012. */
static bool is_perf_magic(const char *head) {
    return has_any_prefix(head, (const char *[]){"PERFILE2", "2ELIFREP", "PERFFILE", NULL});
}

/* zlib passes on what is not compressed. A failure ends the stream, and check_end reports it. */
static ssize_t read_unpacked(void *file, char *buffer, size_t size) {
    return (ssize_t)gzfread(buffer, 1, size, file);
}

static bool read_stream(gzFile file, int fd, const char *name, const char *event,
                        struct profile *profile, GError **error) {
    FILE *stream = fopencookie(file, "r", (cookie_io_functions_t){.read = read_unpacked});
    char head[HEAD_SIZE + 1] = {0};
    size_t size = fread(head, 1, HEAD_SIZE, stream);
    struct stat status;
    bool is_read;
    if (!is_perf_magic(head)) {
        bool has_pprof = is_pprof(head, size);
        /* C promises room to put back one byte; glibc has no limit. */
        while (size > 0)
            ungetc((unsigned char)head[--size], stream);
        is_read = has_pprof ? pprof_read(stream, name, event, profile, error)
                            : text_read(stream, name, event, profile, error);
    } else if (gzdirect(file) && fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        is_read = perf_data_read(fd, name, event, profile, error);
    } else {
        is_read = perf_data_read_stream(head, size, stream, name, event, profile, error);
    }
    fclose(stream);
    return is_read;
}

/* A failure to read is the cause of whatever the reader made of it, so it replaces that error. */
static bool check_end(gzFile file, const char *name, struct profile *profile, GError **error) {
    int code;
    const char *message = gzerror(file, &code);
    if (code == Z_BUF_ERROR && error && *error && (*error)->code == ERROR_MALFORMED) {
        g_clear_error(error);
        return fail_with(error, ERROR_MALFORMED, "%s is cut short, and no sample can be read",
                         name);
    }
    if (code == Z_BUF_ERROR)
        profile_note(profile, "%s is cut short; the report has what could be unpacked", name);
    if (code == Z_OK || code == Z_BUF_ERROR)
        return true;
    const char *after_path = strstr(message, ": ");
    g_clear_error(error);
    fail_with(error, ERROR_SYSTEM, "cannot %s %s: %s", code == Z_ERRNO ? "read" : "unpack", name,
              after_path ? after_path + 2 : message);
    return false;
}

bool is_folder_of_windows(const char *path) {
    g_autofree char *first_part = g_build_filename(path, "data.0", NULL);
    return strcmp(path, "-") != 0 && g_file_test(path, G_FILE_TEST_IS_DIR) &&
           access(first_part, F_OK) != 0;
}

struct profile *read_profile(const char *path, const char *event, GError **error) {
    bool is_standard_input = strcmp(path, "-") == 0;
    /* `perf record --threads` writes a folder. */
    g_autofree char *in_folder = g_build_filename(path, "data", NULL);
    if (!is_standard_input && g_file_test(path, G_FILE_TEST_IS_DIR))
        path = in_folder;
    const char *name = is_standard_input ? "standard input" : path;
    int fd = is_standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                               : open(path, O_RDONLY | O_CLOEXEC);
    gzFile file = gzdopen(fd, "r");
    if (!file) {
        fail_with(error, ERROR_SYSTEM, "cannot read %s: %s", name, g_strerror(errno));
        return NULL;
    }
    g_autoptr(Profile) profile = profile_new();
    bool is_read = read_stream(file, fd, name, event, profile, error);
    is_read &= check_end(file, name, profile, error);
    gzclose(file);
    if (!profile->info.title)
        profile->info.title = g_path_get_basename(name);
    return is_read ? g_steal_pointer(&profile) : NULL;
}

bool is_same_file(const char *path, const char *other) {
    struct stat first, second;
    return strcmp(path, "-") != 0 && stat(path, &first) == 0 && stat(other, &second) == 0 &&
           same_file(&first, &second);
}
