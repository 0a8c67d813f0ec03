/* Copies each hit of libperfmap's USDT probes into the ring, and counts those that do not fit. */
#include <asm/ptrace.h>
#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/usdt.bpf.h>
#include <stubscope/usdt.h>

#include "bpf/code_event.h"
#include "bpf/kernel_types.bpf.h"

#define NS_PER_SECOND 1000000000
#define NS_PER_TICK 10000000
#define MAX_PID_NAMESPACE_DEPTH 32
#define DUMPABLE_MASK 3
#define SHORT_NAME_SIZE 128

/* The kernel gives the helpers that read memory only to programs that are GPL-compatible. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile __u32 daemon_pid_namespace;
const volatile __s64 daemon_boottime_offset;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} lost_total SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, CODE_EVENT_LOSS_ENTRIES);
    __type(key, __s32);
    __type(value, struct code_event_loss);
} losses SEC(".maps");

/* False for a process outside the daemon's pid namespace, which has no number there. */
static __always_inline bool read_pids(const struct pid *pid, struct producer_identity *who) {
    /* The numbers lie past the end of the type, where only a helper may read. */
    __u64 numbers = (__u64)pid + bpf_core_field_offset(pid->numbers);
    unsigned int innermost = pid->level;
    for (unsigned int level = 0; level <= MAX_PID_NAMESPACE_DEPTH && level <= innermost; level++) {
        struct upid *number = (struct upid *)(numbers + level * bpf_core_type_size(struct upid));
        who->inner_pid = BPF_CORE_READ(number, nr);
        if (BPF_CORE_READ(number, ns, ns.inum) == daemon_pid_namespace)
            who->pid = who->inner_pid;
    }
    return who->pid != 0;
}

static __always_inline bool is_dumpable(struct task_struct *task) {
    if (bpf_core_field_exists(task->exec_state))
        return task->exec_state->dumpable == TASK_DUMPABLE_OWNER;
    struct mm_struct *mm = task->mm;
    struct mm_struct___bitmap *newer = (struct mm_struct___bitmap *)mm;
    unsigned long flags = 0;
    if (bpf_core_field_exists(mm->flags))
        bpf_core_read(&flags, sizeof flags, &mm->flags);
    else if (bpf_core_field_exists(newer->flags))
        bpf_core_read(&flags, sizeof flags, &newer->flags);
    return (flags & DUMPABLE_MASK) == TASK_DUMPABLE_OWNER;
}

static __always_inline __s64 clock_offset(const struct task_struct *task) {
    const struct time_namespace *namespace = task->nsproxy->time_ns;
    if (!bpf_core_field_exists(namespace->offsets))
        return 0;
    return namespace->offsets.monotonic.tv_sec * NS_PER_SECOND +
           namespace->offsets.monotonic.tv_nsec;
}

/* The producer pays for this at each event, so it takes plain loads where it can. */
static __always_inline bool identify(struct producer_identity *who) {
    struct task_struct *task = bpf_get_current_task_btf();
    struct task_struct *leader = task->group_leader;
    if (!read_pids(leader->thread_pid, who))
        return false;
    who->clock_offset = clock_offset(task);
    who->start_ticks = (leader->start_boottime + daemon_boottime_offset) / NS_PER_TICK;
    who->start_stack = task->mm->start_stack;
    who->exec_count = task->self_exec_id;
    who->mount_namespace = task->nsproxy->mnt_ns->ns.inum;
    bpf_core_read(who->command, sizeof leader->comm, &leader->comm);

    const struct cred *cred = task->real_cred;
    who->user = cred->uid.val;
    if (cred->euid.val == who->user && cred->suid.val == who->user && is_dumpable(task)) {
        who->owner = who->user;
        who->group = cred->egid.val;
    }
    return true;
}

static __always_inline void count_loss(const struct producer_identity *who) {
    struct code_event_loss first = {.producer = *who, .count = 1};
    struct code_event_loss *loss = bpf_map_lookup_elem(&losses, &who->pid);
    if (loss)
        __sync_fetch_and_add(&loss->count, 1);
    else
        bpf_map_update_elem(&losses, &who->pid, &first, BPF_ANY);

    __u32 zero = 0;
    __u64 *total = bpf_map_lookup_elem(&lost_total, &zero);
    if (total)
        __sync_fetch_and_add(total, 1);
    /* Wakes the reader, which may have emptied the ring meanwhile. If even this does not fit, the
     * reader still has events to read, and looks at the counts after them. */
    bpf_ringbuf_output(&ring, &zero, sizeof zero, 0);
}

static __always_inline bool read_arguments(struct pt_regs *context,
                                           __u64 arguments[PERFMAP_USDT_ALL]) {
    long all;
    return bpf_usdt_arg(context, PERFMAP_USDT_ALL, &all) == 0 &&
           bpf_probe_read_user(arguments, PERFMAP_USDT_ALL * sizeof *arguments, (void *)all) == 0;
}

/* A reservation has a constant size. */
static __always_inline bool send_long(const struct code_event_record *event, const char *name,
                                      __u32 name_size) {
    struct code_event_record *copy = bpf_ringbuf_reserve(&ring, sizeof *copy + name_size, 0);
    if (!copy)
        return false;
    *copy = *event;
    long size = bpf_probe_read_user_str(copy + 1, name_size, name);
    copy->name_length = size > 0 ? size - 1 : 0;
    bpf_ringbuf_submit(copy, 0);
    return true;
}

static __always_inline int send(struct pt_regs *context, enum code_event_type type) {
    /* Not in a per-processor map: a uprobe's program can be preempted by another. */
    struct {
        struct code_event_record event;
        char name[SHORT_NAME_SIZE];
    } record = {};
    struct code_event_record *event = &record.event;
    if (!identify(&event->producer))
        return 0;
    __u64 arguments[PERFMAP_USDT_ALL];
    if (!read_arguments(context, arguments)) {
        count_loss(&event->producer);
        return 0;
    }
    __u64 traits = arguments[PERFMAP_USDT_TRAITS];
    event->kernel_ns = bpf_ktime_get_ns();
    event->type = type;
    event->journal_id = arguments[PERFMAP_USDT_JOURNAL_ID];
    event->sequence = arguments[PERFMAP_USDT_SEQUENCE];
    event->time_ns = arguments[PERFMAP_USDT_TIME_NS];
    event->address = arguments[PERFMAP_USDT_ADDRESS];
    event->size = arguments[PERFMAP_USDT_SIZE];
    event->index = arguments[PERFMAP_USDT_INDEX];
    event->group_length = PERFMAP_USDT_GROUP_LENGTH(traits);
    event->flags = PERFMAP_USDT_FLAGS(traits);

    const char *name = (const char *)arguments[PERFMAP_USDT_NAME];
    bool sent;
    if (PERFMAP_USDT_NAME_LENGTH(traits) < SHORT_NAME_SIZE) {
        long size = bpf_probe_read_user_str(record.name, sizeof record.name, name);
        __u64 length = size > 0 ? (size - 1) & (SHORT_NAME_SIZE - 1) : 0;
        event->name_length = length;
        sent = bpf_ringbuf_output(&ring, &record, sizeof *event + length + 1, 0) == 0;
    } else if (PERFMAP_USDT_NAME_LENGTH(traits) < 1024) {
        sent = send_long(event, name, 1024);
    } else {
        sent = send_long(event, name, CODE_EVENT_NAME_SIZE);
    }
    if (!sent)
        count_loss(&event->producer);
    return 0;
}

SEC("usdt") int code_load(struct pt_regs *context) {
    return send(context, CODE_EVENT_LOAD);
}

SEC("usdt") int code_unload(struct pt_regs *context) {
    return send(context, CODE_EVENT_UNLOAD);
}
