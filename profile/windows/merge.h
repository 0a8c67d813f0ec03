/* Reads the windows of a period as one profile. */
#pragma once

#include "profile/view/select.h"

/* What a day's page is made of in a few seconds. */
#define PAGE_SAMPLES 100000

/* Applies the selection's period, and leaves the rest of it to the caller. Unless `budget` is 0,
 * about that many of the selected samples stand for all. A window that is missing or
 * damaged is a gap. */
struct profile *merge_windows(const char *folder, const struct selection *selection, guint budget,
                              GError **error);
