#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

/* How far a counter goes in a second of this thread's work, measured for a few milliseconds.
 * 0 where there is no such counter, or where it opens and stands still, as in some guests. */
uint64_t counter_rate(enum perf_type_id type, uint64_t config);
