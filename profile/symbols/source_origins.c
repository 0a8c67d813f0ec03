#include "profile/symbols/source_origins.h"

#include <fcntl.h>

/* /proc dates a process by the clock's tick. */
#define TICK_US 20000

static struct source_origin origin_of(const struct process_code *code) {
    struct source_origin origin = {.user = (uid_t)-1};
    if (code->identified)
        origin = (struct source_origin){code->identity.user,
                                        .loaded_by = code->identity.started + TICK_US};
    /* A server that root starts may have become another user since. */
    struct process_identity now;
    if (origin.user == 0 && process_identify(code->pid, &now, NULL))
        origin.user = now.user;
    if (code->began)
        origin.loaded_by = recording_clock_latest(code->clock, code->began);
    origin.is_live = code->clock->live;
    return origin;
}

void add_source_origins(struct profile *profile, location_id first,
                        const struct recorded_process *process) {
    /* A container's paths mean other files than ours. */
    if (!process || process->code->root != AT_FDCWD)
        return;
    struct source_origin origin = {0};
    bool is_known = false;
    for (location_id id = first; id < profile->locations->len; id++) {
        const struct location *location = profile_location(profile, id);
        for (uint32_t i = 0; i < location->frame_count; i++) {
            const char *file = location->frames[i].file;
            if (!file || g_hash_table_contains(profile->source_origins, file))
                continue;
            origin = is_known ? origin : origin_of(process->code);
            is_known = true;
            g_hash_table_insert(profile->source_origins, (gpointer)file,
                                g_memdup2(&origin, sizeof origin));
        }
    }
}
