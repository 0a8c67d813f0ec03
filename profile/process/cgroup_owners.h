/* The unit and the container of each cgroup in which samples were taken, kept past its removal. */
#pragma once

#include "base/cgroups.h"

struct cgroup_owners *cgroup_owners_new(void);
void cgroup_owners_free(struct cgroup_owners *owners);

/* Call this soon after each sample, while its cgroup is still there. */
void cgroup_owners_add_sample(struct cgroup_owners *owners, uint64_t cgroup, uint64_t time);
/* The strings are borrowed. */
struct cgroup_owner cgroup_owners_find(const struct cgroup_owners *owners, uint64_t cgroup);
/* Forgets those whose last sample is well before the time. */
void cgroup_owners_evict(struct cgroup_owners *owners, uint64_t time);
