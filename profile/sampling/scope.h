/* The running processes that a recording covers. Families are sampled thread by thread. A cgroup, a
 * unit and the whole machine are sampled processor by processor, so processes can come and go there
 * without a fork or an exit that we see. */
#pragma once

#include "profile/sampling/recording.h"
#include "profile/sampling/sampler.h"
#include "profile/sampling/targets.h"

/* Checks that the targets can be sampled. They must outlive it. */
struct scope *scope_new(const struct targets *targets, GError **error);
void scope_free(struct scope *scope);

/* For g_free. */
char *scope_title(const struct scope *scope);

/* An array of pid_t: the given processes that are no descendants of another. Empty for the rest. */
const GArray *scope_roots(const struct scope *scope);
/* Whether all given processes have exited. A cgroup or a unit may come back, so it never ends. */
bool scope_has_ended(const struct scope *scope);

bool scope_start(struct scope *scope, struct sampler *sampler, struct recording *recording,
                 struct profile *profile, GError **error);

/* Call this often. Returns whether the cgroup has been made anew, as when a unit starts. */
bool scope_follow(struct scope *scope, struct sampler *sampler, struct profile *profile);

/* A set of the pids that are in it now; NULL for families. */
GHashTable *scope_members(const struct scope *scope);

/* Notes that its cgroup has not been there since the last call, and returns whether that is so. */
bool scope_describe(struct scope *scope, struct profile *profile);
