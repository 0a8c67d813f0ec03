#pragma once

struct link;
extern volatile int sample_cleanups;

int sample_sum(int count);
/* Calls `sample_callee` with a cleanup pending. */
void sample_guarded(const struct link *rest);
extern void (*sample_callee)(const struct link *rest);
