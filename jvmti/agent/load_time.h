/*
 * JVMTI's events wait in a queue and carry no time, so code has often run before its event arrives.
 * Any time between the last run of an address's old code and the first run of its new code is right
 * for a load. So a load is backdated to when the address was reported free, within two bounds.
 */
#pragma once

#include "jvmti/agent/vm_structs.h"

/* The report of the unload may itself be this late, and freed code had been idle for a while. */
#define BACKDATE_LEAST_NS 20000000ULL
/* More than the queue lags on an overloaded machine. */
#define BACKDATE_MOST_NS 1000000000ULL

/* Nothing is known of the time before the agent started. */
void load_time_begin(uint64_t now);
uint64_t load_time_began(void);

void load_time_record_free(struct span code, uint64_t now);
uint64_t load_time_estimate(struct span code, uint64_t now);
