#include "profile/formats/elf/debug_file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "profile/formats/file_window.h"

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

static int open_if_matching(int root, const char *path, const struct debug_link *wanted) {
    int fd = open_regular_file(root, path, NULL, NULL);
    if (fd < 0)
        return -1;
    struct build_id id = build_id_of_file(fd);
    if (wanted->id.size ? build_id_equal(&id, &wanted->id) : checksum_of(fd) == wanted->checksum)
        return fd;
    close(fd);
    return -1;
}

static GPtrArray *candidate_paths(const char *path, const struct debug_link *wanted) {
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    if (wanted->id.size)
        g_ptr_array_add(paths, build_id_path(&wanted->id, DEBUG_FOLDER, ".debug"));
    if (!wanted->link || strchr(wanted->link, '/'))
        return paths;
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    if (strcmp(wanted->link, name) != 0)
        g_ptr_array_add(paths, g_build_filename(folder, wanted->link, NULL));
    g_ptr_array_add(paths, g_build_filename(folder, ".debug", wanted->link, NULL));
    g_ptr_array_add(paths, g_build_filename(DEBUG_FOLDER, folder, wanted->link, NULL));
    return paths;
}

static int open_first_matching(const struct debug_search *search, const GPtrArray *paths,
                               const struct debug_link *wanted) {
    int fd = -1;
    for (unsigned i = 0; fd < 0 && i < paths->len; i++)
        fd = open_if_matching(search->root, paths->pdata[i], wanted);
    for (unsigned i = 0; fd < 0 && search->root != AT_FDCWD && i < paths->len; i++)
        fd = open_if_matching(AT_FDCWD, paths->pdata[i], wanted);
    return fd;
}

int debug_file_open(const struct debug_search *search, const struct debug_link *wanted) {
    g_autoptr(GPtrArray) paths = candidate_paths(search->path, wanted);
    return open_first_matching(search, paths, wanted);
}

int shared_debug_file_open(const struct debug_search *search, struct build_id id,
                           const char *path) {
    const struct debug_link wanted = {.id = id};
    g_autoptr(GPtrArray) paths = candidate_paths(search->path, &wanted);
    g_ptr_array_add(paths, g_strdup(path));
    return open_first_matching(search, paths, &wanted);
}
