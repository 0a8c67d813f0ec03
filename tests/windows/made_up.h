#pragma once

#include "base/clock.h"
#include "profile/windows/store.h"

#define SECOND ((uint64_t)NS_PER_SECOND)
/* 2026-10-24 20:00 UTC. Five hours later, central Europe's clocks went from 03:00 to 02:00. */
#define EVENING (1792872000 * SECOND)

/* Its times are in seconds after EVENING, as are those of its samples. */
static inline struct profile *made_up_window(uint64_t from, uint64_t to) {
    struct profile *profile = profile_new();
    profile->info = (struct profile_info){.event = g_strdup("cpu-clock"),
                                          .host = g_strdup("web-1"),
                                          .sample_ns = SECOND,
                                          .start_time = from * SECOND,
                                          .start_unix_ns = EVENING + from * SECOND,
                                          .duration_ns = (to - from) * SECOND,
                                          .has_times = true,
                                          .is_windowed = true};
    return profile;
}

/* A sample for each second, at a new address each time. Every process has the same pid. */
static inline void add_work(struct profile *profile, uint64_t from, uint64_t to,
                            struct process_labels labels, const char *function) {
    stack_id thread =
        profile_push(profile, EMPTY_STACK, profile_add_named(profile, labels.name, FRAME_THREAD));
    struct frame frame = {profile_add_function(profile, function, FRAME_COMPILED), 7, NULL};
    for (uint64_t time = from; time < to; time++) {
        struct location location = {.address = time + 1, .frame_count = 1, .frames = &frame};
        stack_id stack = profile_push(profile, thread, profile_add_location(profile, &location));
        profile_add_sample(profile,
                           (struct profile_sample){time * SECOND, 1, stack, .pid = 7, .tid = 7,
                                                   .labels = profile_add_labels(profile, labels)});
    }
}
