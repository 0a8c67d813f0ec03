/* Finds out which recorded processes run which runtime, and calls that runtime's hooks. */
#pragma once

#include "profile/record/launch.h"
#include "profile/samples/record.h"
#include "profile/stacks/profile.h"

typedef struct census Census;

/* Notes go to the profile. */
struct census *census_new(struct profile *profile);
/* Also removes the files that were published only for us, so the names must be read by then. */
void census_free(struct census *census);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Census, census_free)

/* Each makes runtimes publish their code. The launch must outlive the census. */
void census_prepare_launch(struct census *census, struct launch *launch);
void census_prepare_family(struct census *census, pid_t pid);

/* Follow a prepared launch. Events come in time order, and soon after they happen. */
void census_take_event(struct census *census, const struct task_event *event, bool process_ended);
void census_count_sample(struct census *census, pid_t pid);
