/* Near the disk limit, whatever describes retired code goes. What is live stays, even past it. */
#include <errno.h>

#include "perfmap/library.h"
#include "perfmap/sinks/sink.h"

uint64_t pm_disk_bytes(const struct library *library) {
    return pm_sinks_disk_bytes() + library->cache.disk_bytes;
}

/* Roughly what the live symbols need in the files. */
static uint64_t live_weight(const struct registry *registry) {
    enum {
        BYTES_BESIDE_CODE = 128
    };
    return registry->live_bytes + BYTES_BESIDE_CODE * registry->live;
}

/* A drop rewrites all that is live, so the next one waits until it has a share of that to gain. */
static bool is_worth_a_drop(const struct library *library) {
    const struct disk_limit *limit = &library->disk_limit;
    return pm_disk_bytes(library) > limit->next_drop_bytes ||
           live_weight(&library->registry) < limit->live_weight_at_drop / 4 * 3;
}

static void drop_history(struct library *library) {
    struct disk_limit *limit = &library->disk_limit;
    limit->retired_at_drop = library->registry.retired;
    limit->live_weight_at_drop = live_weight(&library->registry);
    limit->drops++;
    pm_cache_drop_history(library);
    pm_sinks_drop_history(library);
    uint64_t kept = pm_disk_bytes(library);
    limit->next_drop_bytes =
        kept + (kept < limit->bytes ? larger((limit->bytes - kept) / 2, kept / 32) : kept / 4);
}

void pm_disk_keep_limit(struct library *library) {
    struct disk_limit *limit = &library->disk_limit;
    /* The margin is for the next call, and for an image's next step of growth. */
    if (pm_disk_bytes(library) <= limit->bytes - limit->bytes / 8 || !is_worth_a_drop(library))
        return;
    if (limit->retired_at_drop != library->registry.retired)
        drop_history(library);
    if (pm_disk_bytes(library) > limit->bytes && !limit->reported) {
        limit->reported = true;
        pm_report(library, 0, -EDQUOT, library->folder.path,
                  "live code alone needs more than STUBSCOPE_DISK_LIMIT, and stays named");
    }
}
