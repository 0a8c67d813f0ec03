/* What the entry counters' BPF program shares with its loader. */
#pragma once

#include <linux/types.h>

#define ENTRY_PROBES_MAX 65536

/* A probe's cookie is the key of its counter. With this bit, it has a return probe too. */
#define ENTRY_COOKIE_TIMED 1

/* Bucket N holds the calls of 2^N up to 2^(N+1) nanoseconds; the last also all longer ones. */
#define LATENCY_BUCKETS 40

struct latency {
    __u64 total_ns;
    __u64 buckets[LATENCY_BUCKETS];
};
