#include "bpf/wait_probes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/sysinfo.h>
#include <unistd.h>
#include <wait_stacks.skel.h>

#include "base/error.h"
#include "base/file.h"
#include "bpf/libbpf_log.h"

/* Room for a hundred stacks of each processor, up to eight processors. */
#define RING_SHARE (8U << 20)
#define RING_SHARES_MAX 8U

struct wait_probes {
    struct wait_stacks_bpf *skeleton;
    struct ring_buffer *ring;
    wait_stack_handler *handler;
    gpointer context;
};

static int take_stack(void *context, void *stack, G_GNUC_UNUSED size_t size) {
    const struct wait_probes *probes = context;
    probes->handler(stack, probes->context);
    return 0;
}

static void explain_failure(int cause, GError **error) {
    if (cause == EPERM)
        fail_with(error, ERROR_SYSTEM,
                  "--wall needs root, or both CAP_BPF and CAP_PERFMON, to read the stacks of "
                  "waiting threads; run it with sudo");
    else
        fail_with(error, ERROR_SYSTEM,
                  "cannot load the BPF programs of --wall (%s); they need Linux 6.1 or later with "
                  "BTF, and STUBSCOPE_BPF_DEBUG=1 shows more",
                  g_strerror(cause));
}

static bool load(struct wait_probes *probes, unsigned frequency) {
    struct wait_stacks_bpf *skeleton = probes->skeleton = wait_stacks_bpf__open();
    if (!skeleton)
        return false;
    skeleton->rodata->frequency = frequency;
    struct bpf_map *ring = skeleton->maps.switch_stacks;
    /* libbpf rounds the size up to a power of two. */
    bpf_map__set_max_entries(ring, RING_SHARE * MIN((unsigned)get_nprocs(), RING_SHARES_MAX));
    return wait_stacks_bpf__load(skeleton) == 0 &&
           (probes->ring = ring_buffer__new(bpf_map__fd(ring), take_stack, probes, NULL));
}

struct wait_probes *wait_probes_load(unsigned frequency, GError **error) {
    silence_libbpf();
    struct wait_probes *probes = g_new0(struct wait_probes, 1);
    if (!load(probes, frequency)) {
        explain_failure(errno, error);
        wait_probes_free(probes);
        return NULL;
    }
    wait_probes_read(probes, getpid(), gettid()); /* which finds the scheduler and our namespace */
    return probes;
}

void wait_probes_free(struct wait_probes *probes) {
    ring_buffer__free(probes->ring);
    wait_stacks_bpf__destroy(probes->skeleton);
    g_free(probes);
}

bool wait_probes_attach(const struct wait_probes *probes, int event_fd) {
    int program = bpf_program__fd(probes->skeleton->progs.sample_switch);
    return ioctl(event_fd, PERF_EVENT_IOC_SET_BPF, program) == 0;
}

void wait_probes_drain(struct wait_probes *probes, wait_stack_handler *handler, gpointer context) {
    probes->handler = handler;
    probes->context = context;
    ring_buffer__consume(probes->ring);
}

const struct wait_stack *wait_probes_read(const struct wait_probes *probes, pid_t pid, pid_t tid) {
    /* The kernel's union bpf_iter_link_info. A tid of 0 would mean all threads. */
    uint32_t thread[4] = {(uint32_t)tid};
    LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = (union bpf_iter_link_info *)thread,
                .iter_info_len = sizeof thread);
    int program = bpf_program__fd(probes->skeleton->progs.read_thread);
    int link = tid > 0 ? bpf_link_create(program, 0, BPF_TRACE_ITER, &options) : -1;
    int iterator = link < 0 ? -1 : bpf_iter_create(link);
    struct wait_stack *stack = &probes->skeleton->bss->read_stack;
    stack->time = 0;
    probes->skeleton->bss->read_pid = pid;
    bool has_run = iterator >= 0 && read(iterator, &(char){0}, 1) == 0;
    close_if_open(iterator);
    close_if_open(link);
    return has_run && stack->time ? stack : NULL;
}

bool wait_probes_is_scheduler(const struct wait_probes *probes, uint64_t address) {
    return address >= probes->skeleton->bss->scheduler_start &&
           address < probes->skeleton->bss->scheduler_end;
}
