#include "perfmap/files/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stubscope/journal.h>
#include <unistd.h>

static const struct sweep_limits default_limits = {
    .seconds = 7 * 24 * 3600, .bytes = 1 << 30, .files = 1000};

int pm_folder_choose(struct folder *folder, const char *asked) {
    char working[PERFMAP_PATH_SIZE];
    int length;
    if (!asked)
        length = asprintf(&folder->path, PERFMAP_DEFAULT_DIR_FORMAT, (unsigned)geteuid());
    else if (asked[0] != '/' && getcwd(working, sizeof working))
        length = asprintf(&folder->path, "%s/%s", working, asked);
    else
        length = asprintf(&folder->path, "%s", asked);
    folder->is_default = !asked;
    folder->user = geteuid();
    if (length < 0)
        folder->path = NULL;
    return length < 0 ? -ENOMEM : 0;
}

void pm_folder_follow_user(struct folder *folder) {
    struct folder own = {0};
    if (folder->is_default && folder->user != geteuid() && pm_folder_choose(&own, NULL) == 0) {
        pm_folder_close(folder);
        *folder = own;
    }
}

/* Any user can create this name in /var/tmp, so check its type and owner. */
static int make_private(const char *path) {
    struct stat status;
    if ((mkdir(path, 0700) < 0 && errno != EEXIST) || lstat(path, &status) < 0)
        return -errno;
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid())
        return -EPERM;
    return (status.st_mode & 0777) != 0700 && chmod(path, 0700) < 0 ? -errno : 0;
}

static int open_folder(struct folder *folder) {
    struct stat status;
    if (pm_file_check(&folder->lock, &status) == 0 && status.st_nlink > 0) {
        pm_file_mark_used(&folder->lock);
        return 0;
    }
    pm_file_close(&folder->lock);
    int error = folder->is_default ? make_private(folder->path) : 0;
    if (error)
        return error;
    char *real = realpath(folder->path, NULL);
    if (!real)
        return -errno;
    free(folder->path);
    folder->path = real;
    error = pm_file_open(&folder->lock, real, O_RDONLY | O_DIRECTORY, 0, NULL);
    if (error)
        return error;
    /* systemd-tmpfiles spares a locked folder, but not a locked file. */
    pm_file_mark_used(&folder->lock);
    if (folder->is_default)
        pm_folder_sweep(real, &default_limits);
    return 0;
}

int pm_folder_path(struct folder *folder, struct file_name name, char path[PERFMAP_PATH_SIZE]) {
    int error = open_folder(folder);
    int length =
        snprintf(path, PERFMAP_PATH_SIZE, "%s/%s", folder->path, pm_file_name_format(name).text);
    return length >= PERFMAP_PATH_SIZE ? -ENAMETOOLONG : error;
}

void pm_folder_close(struct folder *folder) {
    pm_file_close(&folder->lock);
    free(folder->path);
}
