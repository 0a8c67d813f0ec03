/* Gets the stacks of waiting threads. Neither program runs for any thread but those that it is
 * given: one is on their perf events, and the other iterates over a single thread. */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/kernel_types.bpf.h"
#include "bpf/wait_stacks.h"

#define NS_PER_SECOND 1000000000ULL
/* The rate of switches is an average over about this long. */
#define MEMORY_NS 32000000
#define ONE_SWITCH 1024
/* Threads share these counts by their ids, and the next is of the whole processor. */
#define THREAD_SLOTS 256
#define PF_EXITING 4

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
__u32 namespace_level; /* the loader's */
__s32 read_pid;
struct wait_stack read_stack;

struct recent_switches {
    __u64 count; /* it decays, in units of 1 / ONE_SWITCH */
    __u64 time;
};

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, THREAD_SLOTS + 1);
    __type(key, __u32);
    __type(value, struct recent_switches);
} switches SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} switch_stacks SEC(".maps");

static __s32 id_of(struct task_struct *task) {
    __u64 numbers =
        (__u64)BPF_CORE_READ(task, thread_pid) + bpf_core_field_offset(struct pid, numbers);
    struct upid *number =
        (struct upid *)(numbers + namespace_level * bpf_core_type_size(struct upid));
    return BPF_CORE_READ(number, nr);
}

static void describe(struct wait_stack *stack, struct task_struct *task, long kernel_size) {
    stack->tid = id_of(task);
    stack->is_runnable = task->__state == 0;
    stack->kernel_depth = kernel_size > 0 ? (__u64)kernel_size / sizeof *stack->kernel : 0;
    stack->page_count = 0;
    bpf_probe_read_kernel(stack->registers, REGISTER_WORDS * sizeof *stack->registers,
                          (void *)bpf_task_pt_regs(task));
}

static const __u8 *first_page(const struct wait_stack *stack) {
    return (const __u8 *)(stack->registers[SP_INDEX] & -(__u64)WAIT_STACK_PAGE);
}

/* Lets `frequency` switches a second through. They are chosen at random, since the first after a
 * pause would be the same one in each round of a loop. */
static int passes(__u32 slot, __u64 now) {
    struct recent_switches *recent = bpf_map_lookup_elem(&switches, &slot);
    if (!recent)
        return 0;
    recent->count = recent->count * MEMORY_NS / (MEMORY_NS + now - recent->time) + ONE_SWITCH;
    recent->time = now;
    return bpf_get_prandom_u32() % recent->count <
           frequency * ONE_SWITCH * MEMORY_NS / NS_PER_SECOND;
}

/* A perf event's own sample would do, but the kernel walks the stack before it asks the program. */
SEC("perf_event") int sample_switch(void *context) {
    __u64 now = bpf_ktime_get_ns();
    /* First by thread, so that a few busy ones leave stacks for the others. */
    if (!passes(bpf_get_current_pid_tgid() % THREAD_SLOTS, now) || !passes(THREAD_SLOTS, now))
        return 0;
    struct wait_stack *stack = bpf_ringbuf_reserve(&switch_stacks, sizeof *stack, 0);
    if (!stack)
        return 0;
    stack->time = now;
    describe(stack, bpf_get_current_task_btf(),
             bpf_get_stack(context, stack->kernel, sizeof stack->kernel, 0));
    const __u8 *page = first_page(stack);
    for (int i = 0; i < WAIT_STACK_PAGES; i++, page += WAIT_STACK_PAGE, stack->page_count++)
        if (bpf_probe_read_user(stack->pages[i], WAIT_STACK_PAGE, page))
            break;
    bpf_ringbuf_submit(stack, BPF_RB_NO_WAKEUP);
    return 0;
}

static long take_end(struct task_struct *task, struct vm_area_struct *area, __u64 *end) {
    *end = area->vm_end;
    return 0;
}

/* This can fault pages in, so it stays within the stack's mapping: the next may be of a file. */
static void read_pages(struct wait_stack *stack, struct task_struct *task) {
    const __u8 *page = first_page(stack);
    __u64 end = 0;
    bpf_find_vma(task, (__u64)page, take_end, &end, 0);
    for (int i = 0; i < WAIT_STACK_PAGES; i++, page += WAIT_STACK_PAGE, stack->page_count++)
        if ((__u64)page >= end ||
            bpf_copy_from_user_task(stack->pages[i], WAIT_STACK_PAGE, page, task, 0))
            break;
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
    namespace_level = bpf_get_current_task_btf()->thread_pid->level;
    long before = switch_count(task);
    /* The id may be another process's by now; and nothing reports an exiting thread's switches. */
    if (before < 0 || id_of(task->group_leader) != read_pid || task->flags & PF_EXITING)
        return 0;
    read_stack.switch_count = before;
    __u64 time = bpf_ktime_get_ns();
    describe(&read_stack, task,
             bpf_get_task_stack(task, read_stack.kernel, sizeof read_stack.kernel, 0));
    read_pages(&read_stack, task);
    if (switch_count(task) == before)
        read_stack.time = time;
    return 0;
}
