/* Gets the stacks of waiting threads. Neither program runs for any thread but those that it is
 * given: one filters their perf events, and the other iterates over a single thread. */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/kernel_types.bpf.h"
#include "bpf/wait_stacks.h"

#define NS_PER_SECOND 1000000000ULL
/* The rate of switches is an average over about this long. */
#define MEMORY_NS 32000000
#define ONE_SWITCH 1024

#ifdef __TARGET_ARCH_x86
#define SP_INDEX 19
#define REGISTER_WORDS 21
#else
#define SP_INDEX 31
#define REGISTER_WORDS 34
#endif

char LICENSE[] SEC("license") = "Dual BSD/GPL";

extern const void __sched_text_start __ksym __weak, __sched_text_end __ksym __weak;

const volatile __u64 frequency;
__u64 scheduler_start, scheduler_end;
struct wait_stack stack;

struct recent_switches {
    __u64 count; /* it decays, in units of 1 / ONE_SWITCH */
    __u64 time;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct recent_switches);
} switches SEC(".maps");

/* Lets `frequency` samples a second through on each processor. They are chosen at random, since
 * the first after a pause would be the same one in each round of a loop. */
SEC("perf_event") int choose_switch(void *context) {
    struct recent_switches *recent = bpf_map_lookup_elem(&switches, &(__u32){0});
    if (!recent)
        return 0;
    __u64 now = bpf_ktime_get_ns();
    recent->count = recent->count * MEMORY_NS / (MEMORY_NS + now - recent->time) + ONE_SWITCH;
    recent->time = now;
    return bpf_get_prandom_u32() % recent->count <
           frequency * ONE_SWITCH * MEMORY_NS / NS_PER_SECOND;
}

static long take_end(struct task_struct *task, struct vm_area_struct *area, __u64 *end) {
    *end = area->vm_end;
    return 0;
}

/* Only within the stack's mapping: to read the next one might be to read a file or a device. */
static void copy_stack(struct task_struct *task) {
    __u64 page = stack.registers[SP_INDEX] & -(__u64)WAIT_STACK_PAGE, end = 0;
    bpf_find_vma(task, page, take_end, &end, 0);
    stack.page_count = 0;
    for (int i = 0; i < WAIT_STACK_PAGES && page < end; i++, page += WAIT_STACK_PAGE) {
        if (bpf_copy_from_user_task(stack.pages[i], WAIT_STACK_PAGE, (void *)page, task, 0))
            return;
        stack.page_count++;
    }
}

/* -1 for a thread that is on a processor. */
static long switch_count(struct task_struct *task) {
    return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) ? -1 : task->nvcsw + task->nivcsw;
}

SEC("iter.s/task") int read_thread(struct bpf_iter__task *context) {
    struct task_struct *task = context->task;
    /* A kernel without this constant would iterate over all threads, and so refuses the program. */
    if (!task || !bpf_core_enum_value(enum bpf_iter_task_type, BPF_TASK_ITER_TID))
        return 0;
    scheduler_start = (__u64)&__sched_text_start;
    scheduler_end = (__u64)&__sched_text_end;
    long before = switch_count(task);
    if (before < 0)
        return 0;
    __u64 time = bpf_ktime_get_ns();
    stack.is_runnable = task->__state == 0;
    long size = bpf_get_task_stack(task, stack.kernel, sizeof stack.kernel, 0);
    stack.kernel_depth = size > 0 ? (__u64)size / sizeof *stack.kernel : 0;
    bpf_probe_read_kernel(stack.registers, REGISTER_WORDS * sizeof *stack.registers,
                          (void *)bpf_task_pt_regs(task));
    copy_stack(task);
    if (switch_count(task) == before)
        stack.time = time;
    return 0;
}
