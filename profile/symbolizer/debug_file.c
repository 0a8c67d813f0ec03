#include "profile/symbolizer/debug_file.h"

#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "profile/published/file_window.h"
#include "profile/published/process_files.h"

#define DEBUG_FOLDER "/usr/lib/debug"

static uint32_t checksum_of(int fd) {
    struct file_window window = {.fd = fd};
    uLong sum = crc32_z(0, NULL, 0);
    size_t size = 1;
    for (uint64_t offset = 0; size; offset += size) {
        const uint8_t *bytes = file_window_peek(&window, offset, 1, &size);
        sum = crc32_z(sum, bytes, size);
    }
    file_window_drop(&window);
    return (uint32_t)sum;
}

static int open_if_wished(int root, const char *path, const struct debug_wish *wish) {
    struct stat status;
    int fd = open_regular_file(root, path, &status, NULL);
    if (fd < 0)
        return -1;
    struct build_id id = build_id_of_file(fd);
    if (wish->id.size ? build_id_equal(&id, &wish->id) : checksum_of(fd) == wish->checksum)
        return fd;
    close(fd);
    return -1;
}

static GPtrArray *candidate_paths(const char *path, const struct debug_wish *wish) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    if (wish->id.size)
        g_ptr_array_add(paths, build_id_path(&wish->id, DEBUG_FOLDER, ".debug"));
    if (!wish->link || strchr(wish->link, '/'))
        return paths;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    if (strcmp(wish->link, name) != 0)
        g_ptr_array_add(paths, g_build_filename(folder, wish->link, NULL));
    g_ptr_array_add(paths, g_build_filename(folder, ".debug", wish->link, NULL));
    g_ptr_array_add(paths, g_build_filename(DEBUG_FOLDER, folder, wish->link, NULL));
    return paths;
}

int debug_file_open(const struct debug_search *search, const struct debug_wish *wish) {
    g_autoptr(GPtrArray) paths = candidate_paths(search->path, wish);
    int fd = -1;
    for (unsigned root = 0; root < search->root_count; root++)
        for (unsigned i = 0; fd < 0 && i < paths->len; i++)
            fd = open_if_wished(search->roots[root], paths->pdata[i], wish);
    return fd;
}
