/* Near the disk limit, whatever describes retired code goes. What is live stays, even past it. */
#include <errno.h>

#include "perfmap/library.h"
#include "perfmap/sinks/sink.h"

uint64_t pm_disk_bytes(const struct library *library) {
    return pm_sinks_disk_bytes() + library->cache.disk_bytes;
}

void pm_disk_keep_limit(struct library *library) {
    struct disk_limit *limit = &library->disk_limit;
    /* The margin is for the next call, and for an image's next step of growth. */
    if (pm_disk_bytes(library) <= larger(limit->next_drop_bytes, limit->bytes - limit->bytes / 8))
        return;
    if (limit->retired_at_drop != library->registry.retired) {
        limit->retired_at_drop = library->registry.retired;
        limit->drops++;
        pm_cache_drop_history(library);
        pm_sinks_drop_history(library);
        /* A drop rewrites all that is live, so the next one waits for a share of new bytes. */
        limit->next_drop_bytes = pm_disk_bytes(library) + pm_disk_bytes(library) / 4;
    }
    if (pm_disk_bytes(library) > limit->bytes && !limit->reported) {
        limit->reported = true;
        pm_report(library, 0, -EDQUOT, library->folder.path,
                  "live code alone needs more than STUBSCOPE_DISK_LIMIT, and stays named");
    }
}
