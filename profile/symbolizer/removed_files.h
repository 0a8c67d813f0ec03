/* A removed file takes its room on disk for as long as we hold it, which would defeat its writer's
 * disk limit. So once it is complete it is read into memory, and its descriptor leads there. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A descriptor that the keeper holds for a journal, a jitdump, a perf map or an image. */
struct watched_file {
    int fd;
    pid_t writer;
    int root;
    const char *path; /* must outlive the watch */
    bool is_image;
};

struct removed_files {
    GArray *watched; /* struct watched_file */
    guint next;
    GQueue in_memory; /* descriptors, the oldest first */
    uint64_t memory;
    uint64_t memory_limit;
    GHashTable *dropped; /* descriptors */
};

void removed_files_init(struct removed_files *files);
void removed_files_clear(struct removed_files *files);

void removed_files_watch(struct removed_files *files, const struct watched_file *file);

/* Does a bounded share of the work, so call it often. */
void removed_files_release(struct removed_files *files);

/* Whether the contents behind a descriptor were given up at the memory limit. */
bool removed_files_dropped(const struct removed_files *files, int fd);
