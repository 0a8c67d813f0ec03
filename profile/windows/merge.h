/* Reads the windows of a period as one profile. */
#pragma once

#include "profile/view/period.h"

/* What a page can take, in bytes of windows: some 400,000 samples with deep stacks. */
#define PAGE_BUDGET_BYTES (16 << 20)

/* If the windows are larger than `budget`, a fair share of the samples stands for all; 0 keeps
 * every one. A window that is missing or damaged is a gap. */
struct profile *merge_windows(const char *folder, struct period period, uint64_t budget,
                              GError **error);
