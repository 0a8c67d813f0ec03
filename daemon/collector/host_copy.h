/* What keeps a container's names on the host: a perf map under the outer pid, and the process's
 * journals and images, held open so that they can be copied even after its mounts have gone. */
#pragma once

#include "daemon/collector/account.h"
#include "daemon/collector/host_map.h"
#include "daemon/helper/messages.h"

struct host_copy {
    struct host_map *map; /* NULL once it is given up */
    bool map_asked;
    GPtrArray *files;
};

struct host_copy *host_copy_new(size_t map_limit);
void host_copy_free(struct host_copy *copy);

/* Takes the descriptor, in place of any for the same path. */
void host_copy_hold(struct host_copy *copy, const char *path, int fd);
/* Has every file copied once more. */
void host_copy_outdate(struct host_copy *copy);

/* Fills in the helper's next job and its descriptor, or gives false. Ask only between jobs. */
bool host_copy_next_job(struct host_copy *copy, struct helper_request *request, int *fd);

struct holdings host_copy_holdings(const struct host_copy *copy);
