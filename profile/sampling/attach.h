/* Begins to sample a process that already runs, with its threads and its descendants. */
#pragma once

#include "profile/sampling/recording.h"
#include "profile/sampling/sampler.h"

/* Adds the existing thread names and mappings to the recording, as events at time 0.
 * Descendants that may not be sampled become a note. */
bool attach_to_family(struct sampler *sampler, pid_t pid, struct recording *recording,
                      struct profile *profile, GError **error);

/* Adds such events for one process that is sampled already. */
void describe_process(pid_t pid, struct recording *recording);
