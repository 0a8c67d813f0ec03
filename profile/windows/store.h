/* The one writer of a folder of windows. */
#pragma once

#include "profile/model/profile.h"

struct store_limits {
    uint64_t age_ns;
    uint64_t bytes;
};

typedef struct store Store;

/* Makes the folder if it is missing. Fails if another process writes there. */
struct store *store_open(const char *folder, struct store_limits limits, GError **error);
void store_close(struct store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_close)

/* Writes the profile as the window of its date and duration, less its addresses and machine code,
 * and removes our oldest windows as the limits say. After a failure, a few windows wait in memory
 * for the next call. */
bool store_add(struct store *store, struct profile *profile, GError **error);

/* At the end: writes those that still wait into a new temporary folder. Returns it, or NULL. */
const char *store_save_elsewhere(struct store *store);
