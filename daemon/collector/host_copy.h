/* What keeps a container's names on the host: a perf map under the outer pid, and the process's
 * journals and images, held open so that they can be copied even after its mounts have gone. */
#pragma once

#include "daemon/collector/account.h"
#include "daemon/collector/feed_set.h"
#include "daemon/collector/host_map.h"
#include "daemon/helper/messages.h"

struct host_copy {
    struct host_map *map; /* NULL once it is given up */
    bool map_asked;
    bool map_renewed;
    bool process_ended;
    bool live_only; /* loads have been missed, so retired code's addresses may be another's */
    struct producer_identity maker; /* as of the first job: all the files are one user's */
    GPtrArray *files;
};

struct host_copy *host_copy_new(void);
void host_copy_free(struct host_copy *copy);

void host_copy_follow(struct host_copy *copy, enum code_event event,
                      const struct code_symbol *symbol);
/* Whether the map has to be written anew, from the live code. Do that only between jobs. */
bool host_copy_needs_new_map(const struct host_copy *copy, const struct feed_set *code);
void host_copy_renew_map(struct host_copy *copy, const struct feed_set *code, size_t max_bytes);
void host_copy_drop_map(struct host_copy *copy);
void host_copy_take_map_file(struct host_copy *copy, int fd);
void host_copy_flush_map(struct host_copy *copy);

/* Takes the descriptor, in place of any for the same path. */
void host_copy_hold(struct host_copy *copy, const char *path, int fd);
/* Closes the images that were removed, which would still take their room on the container's disk.
 * Call it before an inspection, which brings back any that is still in use. */
void host_copy_release_removed(struct host_copy *copy);
/* Says that the process has ended, so every file is copied once more. */
void host_copy_outdate(struct host_copy *copy);

/* Fills in the helper's next job and its descriptor, or gives false. Ask only between jobs. */
bool host_copy_next_job(struct host_copy *copy, struct helper_request *request, int *fd);

struct holdings host_copy_holdings(const struct host_copy *copy);
