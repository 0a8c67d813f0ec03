/* Collects records in any order, and makes a named profile of them.
 *
 * Each processor has a ring of its own, so records never arrive in order. Task events are sorted
 * and told to the symbolizer first. Samples wait on disk, and are then named by their own time. */
#pragma once

#include "profile/samples/record.h"
#include "profile/stacks/profile.h"
#include "profile/symbolizer/symbolizer.h"

struct recording_totals {
    uint64_t samples;
    uint64_t lost;
    uint64_t first_time; /* of a sample */
    uint64_t last_time;
};

typedef struct recording Recording;

struct recording *recording_new(void);
void recording_free(struct recording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recording, recording_free)

/* Copies the record. Fails only when there is no room for a sample. */
bool recording_add(struct recording *recording, const struct record *record, GError **error);

/* Starts over, before any event was told. Build ids stay. */
void recording_forget_records(struct recording *recording);

/* For the mappings of `path` that carry no build id themselves. */
void recording_set_build_id(struct recording *recording, const char *path,
                            const struct build_id *build_id);

/* Where the kernel cuts a stack, so that the summary can count those that it did cut. */
void recording_set_depth_limit(struct recording *recording, unsigned frames);

const struct recording_totals *recording_totals(const struct recording *recording);

/* Tells the symbolizer of the earliest untold task event, unless it is later than `until`. Returns
 * the event, which lasts until the next call, or NULL. `*process_ended` may be NULL. */
const struct task_event *recording_advance(struct recording *recording,
                                           struct symbolizer *symbolizer, uint64_t until,
                                           bool *process_ended);

/* Adds the samples to the profile, weighted as the profile's unit says. `shown` says by its index
 * whether an event's samples count; NULL takes all. Call once. */
bool recording_name_samples(struct recording *recording, struct symbolizer *symbolizer,
                            const bool *shown, struct profile *profile, GError **error);
