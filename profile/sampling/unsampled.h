/* Notices work that the kernel does not sample for us, so that the summary can say so. */
#pragma once

#include "profile/model/profile.h"
#include "profile/sampling/events.h"

/* Call just before the sampler is made: it covers the processors that are online then. */
struct unsampled *unsampled_new(void);
void unsampled_free(struct unsampled *unsampled);

/* Events come in time order. */
void unsampled_take_event(struct unsampled *unsampled, const struct task_event *event);
void unsampled_check_processors(struct unsampled *unsampled);

/* Call once the profile has its lost samples. Returns whether there was anything to note since the
 * last call. */
bool unsampled_describe(struct unsampled *unsampled, struct profile *profile);
