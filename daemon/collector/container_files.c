#include "daemon/collector/container_files.h"

#include <string.h>
#include <sys/stat.h>

#include "base/descriptors.h"
#include "base/paths.h"

#define MAX_COPIED_BYTES ((uint64_t)1 << 30)

struct held_file {
    char *path;
    int fd; /* -1 once it is closed */
    bool copied;
    uint64_t bytes; /* that its copy may take */
};

static void held_file_free(gpointer element) {
    struct held_file *file = element;
    close_if_open(file->fd);
    g_free(file->path);
    g_free(file);
}

struct container_files *container_files_new(void) {
    struct container_files *files = g_new0(struct container_files, 1);
    files->held = g_ptr_array_new_with_free_func(held_file_free);
    host_map_init(&files->map);
    return files;
}

void container_files_free(struct container_files *files) {
    host_map_abandon(&files->map);
    g_ptr_array_unref(files->held);
    g_free(files);
}

void container_files_hold(struct container_files *files, const char *path, int fd) {
    for (unsigned i = 0; i < files->held->len; i++) {
        struct held_file *file = files->held->pdata[i];
        if (strcmp(file->path, path) == 0) {
            close_if_open(file->fd);
            file->fd = fd;
            return;
        }
    }
    if (files->held->len == HELPER_MAX_FILES)
        g_ptr_array_remove_index(files->held, 0);
    struct held_file file = {.path = g_strdup(path), .fd = fd};
    g_ptr_array_add(files->held, g_memdup2(&file, sizeof file));
}

void container_files_close_removed(struct container_files *files) {
    for (unsigned i = 0; i < files->held->len; i++) {
        struct held_file *file = files->held->pdata[i];
        struct stat status;
        if (pm_file_name_parse(file->path).kind == FILE_IMAGE && fstat(file->fd, &status) == 0 &&
            status.st_nlink == 0)
            close_if_open(g_steal_fd(&file->fd));
    }
}

void container_files_end(struct container_files *files) {
    files->process_ended = true;
    for (unsigned i = 0; i < files->held->len; i++)
        ((struct held_file *)files->held->pdata[i])->copied = false;
}

static uint64_t bytes_left_for(const struct container_files *files, const struct held_file *file) {
    uint64_t left = MAX_COPIED_BYTES;
    for (unsigned i = 0; i < files->held->len; i++) {
        const struct held_file *other = files->held->pdata[i];
        if (other != file)
            left -= MIN(left, other->bytes);
    }
    return left;
}

bool container_files_next_job(struct container_files *files, struct helper_request *request,
                              int *fd) {
    if (!files->creator.pid)
        files->creator = request->producer;
    request->producer.owner = files->creator.owner;
    request->producer.group = files->creator.group;
    if (files->map.state == MAP_NEEDS_FILE) {
        files->map.state = MAP_AWAITS_FILE;
        request->kind = HELPER_MAKE_MAP;
        request->replace |= files->map.had_file;
        return true;
    }
    if (files->map.state == MAP_AWAITS_FILE)
        host_map_abandon(&files->map); /* its job has failed */
    for (unsigned i = 0; i < files->held->len; i++) {
        struct held_file *file = files->held->pdata[i];
        struct stat status;
        if (file->copied || fstat(file->fd, &status) < 0)
            continue;
        file->copied = true;
        request->kind = HELPER_COPY;
        request->final = files->process_ended;
        request->max_bytes = bytes_left_for(files, file);
        file->bytes = MIN((uint64_t)status.st_blocks * S_BLKSIZE, request->max_bytes);
        g_strlcpy(request->path, file->path, sizeof request->path);
        *fd = file->fd;
        return true;
    }
    return false;
}

struct resources container_files_usage(const struct container_files *files) {
    return (struct resources){
        .memory = host_map_memory(&files->map) + (size_t)files->held->len * PATH_MAX,
        .descriptors = files->held->len + (files->map.state == MAP_OPEN),
    };
}
