/* The folder for journals, jitdumps and images. It is opened when the first of them is made. */
#pragma once

#include <stubscope/perfmap.h>

#include "perfmap/files/file_name.h"
#include "perfmap/files/owned_file.h"

struct folder {
    char *path; /* absolute, so that the host may change its working folder */
    bool is_default;
    uid_t user; /* the user whose default folder it is */
    struct owned_file lock;
};

/* `asked` is NULL for the default. */
int pm_folder_choose(struct folder *folder, const char *asked);
/* Changes to the present user's default, if it was another's. */
void pm_folder_follow_user(struct folder *folder);
/* Opens the folder if need be. `path` is filled in even on failure, for the message. */
int pm_folder_path(struct folder *folder, struct file_name name, char path[PERFMAP_PATH_SIZE]);
void pm_folder_close(struct folder *folder);

/* What ended processes may leave in the default folder. Past any of these, the oldest files go. */
struct sweep_limits {
    uint64_t seconds;
    uint64_t bytes;
    size_t files;
};
void pm_folder_sweep(const char *path, const struct sweep_limits *limits);
