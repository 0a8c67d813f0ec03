/* Collects records, which arrive out of order since each processor has a buffer of its own. Task
 * events are sorted by time. Samples are only counted: each is named as of its own time. */
#pragma once

#include <glib.h>

#include "profile/sampling/events.h"

struct recording {
    uint64_t samples;
    uint64_t lost;
    uint64_t first_time; /* of a sample */
    uint64_t last_time;

    GArray *events; /* struct task_event, which own their text */
    guint events_taken;
    bool events_sorted;
};

struct recording *recording_new(void);
void recording_free(struct recording *recording);

void recording_add(struct recording *recording, const struct record *record);

/* The earliest task event not yet taken, unless it is later than `until`; or NULL. It lasts until
 * the next record is added. */
struct task_event *recording_next_event(struct recording *recording, uint64_t until);
bool recording_has_exec_to_come(const struct recording *recording, pid_t pid);
