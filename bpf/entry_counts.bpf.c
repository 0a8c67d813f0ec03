/* Counts the hits of uprobes, and times the calls of those that have a return probe. The loader
 * makes each counter, so a probe whose counter has gone counts nothing. */
#include <asm/ptrace.h>
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "bpf/entry_counts.h"

#define CALLS_IN_PROGRESS_MAX 16384

#ifdef __TARGET_ARCH_x86
#define POPPED_BY_RETURN 8
#else
#define POPPED_BY_RETURN 0
#endif

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, ENTRY_PROBES_MAX);
    __type(key, __u64);
    __type(value, __u64);
} counts SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, ENTRY_PROBES_MAX);
    __type(key, __u64);
    __type(value, struct latency);
} latencies SEC(".maps");

/* The stack pointer tells the levels of a recursion apart. */
struct call {
    __u64 thread;
    __u64 stack;
    __u64 cookie;
};

/* LRU, so that calls which never return do not fill the map. */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, CALLS_IN_PROGRESS_MAX);
    __type(key, struct call);
    __type(value, __u64);
} starts SEC(".maps");

SEC("uprobe") int enter(struct pt_regs *context) {
    __u64 cookie = bpf_get_attach_cookie(context);
    __u64 *count = bpf_map_lookup_elem(&counts, &cookie);
    if (!count)
        return 0;
    /* Atomic even on one processor: a uprobe's program can be preempted by another. */
    __sync_fetch_and_add(count, 1);
    if (cookie & ENTRY_COOKIE_TIMED) {
        struct call call = {bpf_get_current_pid_tgid(), PT_REGS_SP(context), cookie};
        __u64 now = bpf_ktime_get_ns();
        bpf_map_update_elem(&starts, &call, &now, BPF_ANY);
    }
    return 0;
}

SEC("uretprobe") int leave(struct pt_regs *context) {
    __u64 now = bpf_ktime_get_ns();
    __u64 cookie = bpf_get_attach_cookie(context);
    struct call call = {bpf_get_current_pid_tgid(), PT_REGS_SP(context) - POPPED_BY_RETURN, cookie};
    const __u64 *start = bpf_map_lookup_elem(&starts, &call);
    struct latency *latency = bpf_map_lookup_elem(&latencies, &cookie);
    if (!start || !latency)
        return 0;
    __u64 elapsed = now - *start;
    bpf_map_delete_elem(&starts, &call);
    __sync_fetch_and_add(&latency->total_ns, elapsed);
    __u64 *bucket = &latency->buckets[LATENCY_BUCKETS - 1];
#pragma unroll
    for (int i = LATENCY_BUCKETS - 2; i >= 0; i--)
        if (elapsed < 2ULL << i)
            bucket = &latency->buckets[i];
    __sync_fetch_and_add(bucket, 1);
    return 0;
}
