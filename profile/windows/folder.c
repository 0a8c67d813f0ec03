#include "profile/windows/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "base/clock.h"
#include "base/error.h"

#define PREFIX "stubscope-"
#define STAMP_SIZE sizeof "20270101T140500.000Z"
#define GZIP_SIZE_BYTES 4
#define DEFLATE_MAX_RATIO 1032

static void format_stamp(char *text, uint64_t time) {
    struct tm utc;
    gmtime_r(&(time_t){(time_t)(time / NS_PER_SECOND)}, &utc);
    size_t length = strftime(text, STAMP_SIZE, "%Y%m%dT%H%M%S", &utc);
    g_snprintf(text + length, STAMP_SIZE - length, ".%03uZ", (unsigned)(time / NS_PER_MS % 1000));
}

struct window window_between(uint64_t start, uint64_t end) {
    struct window window = {.start = start - start % NS_PER_MS, .end = end - end % NS_PER_MS};
    char first[STAMP_SIZE], last[STAMP_SIZE];
    format_stamp(first, start);
    format_stamp(last, end);
    g_snprintf(window.name, sizeof window.name, PREFIX "%s-%s.pb.gz", first, last);
    return window;
}

static uint64_t parse_stamp(const char *text) {
    struct tm utc = {0};
    const char *fraction = strptime(text, "%Y%m%dT%H%M%S.", &utc);
    return fraction ? (uint64_t)timegm(&utc) * NS_PER_SECOND +
                          g_ascii_strtoull(fraction, NULL, 10) * NS_PER_MS
                    : 0;
}

/* A name is ours only if we would spell its times just so. */
static bool parse_name(const char *name, struct window *window) {
    if (strlen(name) != WINDOW_NAME_SIZE - 1)
        return false;
    const char *stamps = name + strlen(PREFIX);
    *window = window_between(parse_stamp(stamps), parse_stamp(stamps + STAMP_SIZE));
    return strcmp(window->name, name) == 0 && window->start <= window->end;
}

static int by_name(gconstpointer left, gconstpointer right) {
    const struct window *a = left, *b = right;
    return strcmp(a->name, b->name);
}

GArray *list_windows(const char *folder, GError **error) {
    DIR *entries = opendir(folder);
    if (!entries) {
        fail_with(error, ERROR_SYSTEM, "cannot read %s: %s", folder, g_strerror(errno));
        return NULL;
    }
    GArray *windows = g_array_new(FALSE, FALSE, sizeof(struct window));
    for (const struct dirent *entry; (entry = readdir(entries));) {
        struct window window;
        struct stat status;
        if (parse_name(entry->d_name, &window) &&
            fstatat(dirfd(entries), window.name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode)) {
            window.size = (uint64_t)status.st_size;
            window.owner = status.st_uid;
            g_array_append_val(windows, window);
        }
    }
    closedir(entries);
    g_array_sort(windows, by_name);
    return windows;
}

GBytes *unpack_window(const char *folder, const struct window *window, GError **error) {
    g_autofree char *path = g_build_filename(folder, window->name, NULL);
    g_autofree char *packed = NULL;
    size_t packed_size;
    if (!g_file_get_contents(path, &packed, &packed_size, error))
        return NULL;
    uint32_t size = 0; /* gzip ends with it */
    if (packed_size >= GZIP_SIZE_BYTES)
        memcpy(&size, packed + packed_size - GZIP_SIZE_BYTES, GZIP_SIZE_BYTES);
    g_autofree char *bytes = size / DEFLATE_MAX_RATIO < packed_size ? g_try_malloc(size) : NULL;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!inflater)
        g_error("out of memory");
    bool is_whole = bytes && libdeflate_gzip_decompress(inflater, packed, packed_size, bytes, size,
                                                        NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    if (is_whole)
        return g_bytes_new_take(g_steal_pointer(&bytes), size);
    fail_with(error, ERROR_MALFORMED, "%s is damaged", path);
    return NULL;
}
