/* Remembers which process named each source file, since that decides whether it may be quoted. */
#pragma once

#include "profile/model/profile.h"
#include "profile/process/recorded_process.h"

/* For the profile's locations from `first` on. `process` may be NULL. */
void add_source_origins(struct profile *profile, location_id first,
                        const struct recorded_process *process);
