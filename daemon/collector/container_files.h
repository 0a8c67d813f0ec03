/* What keeps a container's names on the host: a perf map under the outer pid, and the process's
 * journals and images, held open so that they can be copied even after its mounts have gone. */
#pragma once

#include "daemon/collector/host_map.h"
#include "daemon/collector/quota.h"
#include "daemon/helper/messages.h"

struct container_files {
    struct host_map map;
    GPtrArray *held;
    bool process_ended;
    struct producer_identity creator; /* as of the first job, so that one user owns all files */
};

struct container_files *container_files_new(void);
void container_files_free(struct container_files *files);

/* Takes the descriptor, in place of any for the same path. */
void container_files_hold(struct container_files *files, const char *path, int fd);
/* Closes the images that were removed, which would still take their room on the container's disk.
 * Call it before an inspection, which brings back any that is still in use. */
void container_files_close_removed(struct container_files *files);
/* For when the process has ended: every file is to be copied once more. */
void container_files_end(struct container_files *files);

/* Fills in the helper's next job and its descriptor, or returns false. Call it between jobs. */
bool container_files_next_job(struct container_files *files, struct helper_request *request,
                              int *fd);

struct resources container_files_usage(const struct container_files *files);
