#include "daemon/collector/host_copy.h"

#include <errno.h>
#include <string.h>
#include <stubscope/journal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/log.h"

#define MAX_COPIED_BYTES ((uint64_t)1 << 30)
#define STAT_BLOCK_BYTES 512

struct held_file {
    char *path;
    int fd; /* -1 once it is released */
    bool copied;
    uint64_t bytes; /* that its copy may take */
};

static void held_file_free(gpointer element) {
    struct held_file *file = element;
    close(file->fd);
    g_free(file->path);
    g_free(file);
}

struct host_copy *host_copy_new(void) {
    struct host_copy *copy = g_new(struct host_copy, 1);
    *copy = (struct host_copy){
        .map = host_map_new(false),
        .files = g_ptr_array_new_with_free_func(held_file_free),
    };
    return copy;
}

void host_copy_free(struct host_copy *copy) {
    host_copy_drop_map(copy);
    g_ptr_array_unref(copy->files);
    g_free(copy);
}

void host_copy_follow(struct host_copy *copy, enum code_event event,
                      const struct code_symbol *symbol) {
    if (copy->map && event == CODE_LOADED)
        host_map_add(copy->map, symbol);
    else if (copy->map && event == CODE_RETIRED && copy->live_only)
        host_map_void(copy->map, symbol);
}

bool host_copy_needs_new_map(const struct host_copy *copy, const struct feed_set *code) {
    struct feed_set_usage usage = feed_set_usage(code);
    return copy->map &&
           ((usage.missed_loads && !copy->live_only) || host_map_is_clogged(copy->map, usage.live));
}

void host_copy_renew_map(struct host_copy *copy, const struct feed_set *code, size_t max_bytes) {
    copy->map_renewed |= host_map_has_file(copy->map);
    copy->map_asked = false;
    copy->live_only |= feed_set_usage(code).missed_loads;
    host_map_free(copy->map);
    copy->map = host_map_new(true);
    host_map_set_limit(copy->map, max_bytes);
    for (const struct code_symbol *symbol = feed_set_next(code, 0); symbol;
         symbol = feed_set_next(code, symbol->span.address + symbol->span.size))
        host_map_add(copy->map, symbol);
}

void host_copy_drop_map(struct host_copy *copy) {
    g_clear_pointer(&copy->map, host_map_free);
}

void host_copy_take_map_file(struct host_copy *copy, int fd) {
    if (copy->map)
        host_map_set_file(copy->map, fd);
    else
        close(fd);
}

void host_copy_flush_map(struct host_copy *copy) {
    if (!copy->map || host_map_flush(copy->map))
        return;
    log_line("cannot go on with /tmp/perf-%d.map, and emptied it: %s", copy->maker.pid,
             g_strerror(errno));
    host_copy_drop_map(copy);
}

void host_copy_hold(struct host_copy *copy, const char *path, int fd) {
    for (unsigned i = 0; i < copy->files->len; i++) {
        struct held_file *file = copy->files->pdata[i];
        if (strcmp(file->path, path) == 0) {
            close(file->fd);
            file->fd = fd;
            return;
        }
    }
    if (copy->files->len == HELPER_MAX_FILES)
        g_ptr_array_remove_index(copy->files, 0);
    struct held_file file = {.path = g_strdup(path), .fd = fd};
    g_ptr_array_add(copy->files, g_memdup2(&file, sizeof file));
}

void host_copy_release_removed(struct host_copy *copy) {
    for (unsigned i = 0; i < copy->files->len; i++) {
        struct held_file *file = copy->files->pdata[i];
        struct stat status;
        if (g_str_has_suffix(file->path, PERFMAP_IMAGE_SUFFIX) && fstat(file->fd, &status) == 0 &&
            status.st_nlink == 0)
            close(g_steal_fd(&file->fd));
    }
}

void host_copy_outdate(struct host_copy *copy) {
    copy->process_ended = true;
    for (unsigned i = 0; i < copy->files->len; i++)
        ((struct held_file *)copy->files->pdata[i])->copied = false;
}

static uint64_t room_beside(const struct host_copy *copy, const struct held_file *file) {
    uint64_t room = MAX_COPIED_BYTES;
    for (unsigned i = 0; i < copy->files->len; i++) {
        const struct held_file *other = copy->files->pdata[i];
        if (other != file)
            room -= MIN(room, other->bytes);
    }
    return room;
}

bool host_copy_next_job(struct host_copy *copy, struct helper_request *request, int *fd) {
    if (!copy->maker.pid)
        copy->maker = request->producer;
    request->producer.owner = copy->maker.owner;
    request->producer.group = copy->maker.group;
    if (copy->map && !copy->map_asked) {
        copy->map_asked = true;
        request->replace |= copy->map_renewed;
        request->kind = HELPER_MAKE_MAP;
        return true;
    }
    if (copy->map && !host_map_has_file(copy->map))
        host_copy_drop_map(copy);
    for (unsigned i = 0; i < copy->files->len; i++) {
        struct held_file *file = copy->files->pdata[i];
        struct stat status;
        if (file->copied || fstat(file->fd, &status) < 0)
            continue;
        file->copied = true;
        request->kind = HELPER_COPY;
        request->final = copy->process_ended;
        request->max_bytes = room_beside(copy, file);
        file->bytes = MIN((uint64_t)status.st_blocks * STAT_BLOCK_BYTES, request->max_bytes);
        g_strlcpy(request->path, file->path, sizeof request->path);
        *fd = file->fd;
        return true;
    }
    return false;
}

struct holdings host_copy_holdings(const struct host_copy *copy) {
    return (struct holdings){
        .memory = (copy->map ? host_map_memory(copy->map) : 0) + copy->files->len * PATH_MAX,
        .descriptors = copy->files->len + (copy->map && host_map_has_file(copy->map)),
    };
}
