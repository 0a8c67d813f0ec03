/* The producers by pid. One that has finished stays until its time is up or its room is needed. */
#pragma once

#include "daemon/collector/producer.h"

enum sighting {
    SIGHTED_IN_RING, /* in order, so earlier programs of its pid have ended */
    SIGHTED_ELSEWHERE,
};

struct roster *roster_new(struct producer_setting *setting);
void roster_free(struct roster *roster);

/* Finds the producer or adds it. NULL where its user is at a limit. */
struct producer *roster_admit(struct roster *roster, const struct producer_identity *identity,
                              enum sighting sighting);

/* Says, once, that the producer has finished. */
void roster_retire(struct roster *roster, struct producer *producer);
/* Frees finished producers where memory runs short. */
void roster_make_room(struct roster *roster, uid_t user);

/* The newest with this pid, which leads to the others through `older`. */
struct producer *roster_find(const struct roster *roster, pid_t pid);

/* All with this pid, or for 0 all, by pid and then by age. Valid until the next turn. */
GPtrArray *roster_list(const struct roster *roster, pid_t pid);
