#include "profile/symbolizer/removed_files.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "profile/published/process_files.h"
#include "profile/published/sparse_copy.h"

#define MEMORY_MAX ((uint64_t)1 << 30)
/* Samples wait in their rings meanwhile. */
#define FILES_PER_CALL 256U
#define BYTES_PER_CALL ((uint64_t)32 << 20)

void removed_files_init(struct removed_files *files) {
    uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize();
    *files = (struct removed_files){
        .watched = g_array_new(FALSE, FALSE, sizeof(struct watched_file)),
        .memory_limit = MIN(MEMORY_MAX, installed / 8),
        .dropped = g_hash_table_new(NULL, NULL),
    };
}

void removed_files_clear(struct removed_files *files) {
    g_array_unref(files->watched);
    g_queue_clear(&files->in_memory);
    g_hash_table_unref(files->dropped);
}

void removed_files_watch(struct removed_files *files, const struct watched_file *file) {
    if (file->fd >= 0)
        g_array_append_vals(files->watched, file, 1);
}

static bool is_mapped(pid_t pid, uint64_t inode) {
    g_autoptr(GArray) mappings = process_mappings(pid, NULL);
    for (guint i = 0; mappings && i < mappings->len; i++)
        if (g_array_index(mappings, struct process_mapping, i).inode == inode)
            return true;
    return false;
}

/* A file that was deleted under its writer still grows, and takes no room that is our doing. */
static bool is_complete(const struct watched_file *file, const struct stat *status) {
    if (!process_is_running(file->writer))
        return true;
    int successor = file->is_image ? -1 : open_in_root(file->root, file->path);
    if (successor >= 0)
        close(successor);
    return (file->is_image || successor >= 0) && !is_mapped(file->writer, status->st_ino);
}

static uint64_t room_of(int fd) {
    struct stat status;
    return fstat(fd, &status) == 0 ? (uint64_t)status.st_blocks * S_BLKSIZE : 0;
}

static void drop(struct removed_files *files, int fd) {
    if (ftruncate(fd, 0) == 0)
        g_hash_table_add(files->dropped, GINT_TO_POINTER(fd));
}

static void make_room(struct removed_files *files, uint64_t bytes) {
    while (files->memory + bytes > files->memory_limit && files->in_memory.length > 0) {
        int oldest = GPOINTER_TO_INT(g_queue_pop_head(&files->in_memory));
        files->memory -= MIN(files->memory, room_of(oldest));
        drop(files, oldest);
    }
}

/* The time of the last write tells whose file it is. A file size limit holds for memory too. */
static bool copy_to_memory(int source, const struct stat *status, int copy, uint64_t max_bytes) {
    struct sigaction old_action;
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, &old_action);
    bool copied = copy_sparse(source, copy, max_bytes) &&
                  futimens(copy, (struct timespec[]){status->st_atim, status->st_mtim}) == 0;
    sigaction(SIGXFSZ, &old_action, NULL);
    return copied;
}

static bool release(struct removed_files *files, int fd, const struct stat *status) {
    int copy = memfd_create("removed", MFD_CLOEXEC);
    if (copy < 0)
        return false;
    bool fits = room_of(fd) <= files->memory_limit;
    if (fits)
        make_room(files, room_of(fd));
    bool copied = fits && copy_to_memory(fd, status, copy, files->memory_limit - files->memory);
    dup3(copy, fd, O_CLOEXEC);
    close(copy);
    if (copied) {
        files->memory += room_of(fd);
        g_queue_push_tail(&files->in_memory, GINT_TO_POINTER(fd));
    } else {
        drop(files, fd);
    }
    return true;
}

void removed_files_release(struct removed_files *files) {
    GArray *watched = files->watched;
    uint64_t bytes = 0;
    for (guint left = MIN(watched->len, FILES_PER_CALL); left > 0 && bytes < BYTES_PER_CALL;
         left--) {
        files->next %= watched->len;
        const struct watched_file *file = &g_array_index(watched, struct watched_file, files->next);
        struct stat status;
        if (fstat(file->fd, &status) == 0 && status.st_nlink == 0 && is_complete(file, &status) &&
            release(files, file->fd, &status)) {
            bytes += room_of(file->fd);
            g_array_remove_index(watched, files->next);
        } else {
            files->next++;
        }
    }
}

bool removed_files_dropped(const struct removed_files *files, int fd) {
    return g_hash_table_contains(files->dropped, GINT_TO_POINTER(fd));
}
