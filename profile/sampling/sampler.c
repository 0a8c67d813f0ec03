#include "profile/sampling/sampler.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/perf_event.h"
#include "base/proc_files.h"
#include "profile/sampling/drainer.h"
#include "profile/sampling/refusal.h"

/* A buffer should hold a busy processor's samples for the first time. Where it cannot hold them for
 * the second, which is what the drainer needs to wake up in, less of each stack is copied. */
#define AMPLE_BUFFER_MS 100
#define SHORTEST_BUFFER_MS 15
#define ALL_BUFFERS_MAX ((size_t)64 << 20)
#define LARGEST_BUFFER_SIZE ((size_t)16 << 20)
/* This much for each processor is asked for however many there are, and however low the rate. */
#define USUAL_BUFFER_SIZE ((size_t)1 << 20)
#define SMALLEST_BUFFER_SIZE ((size_t)16 << 10)
/* What a sample takes besides its stack, with a chain of 127 addresses. */
#define SAMPLE_OVERHEAD 1536
#define SMALLEST_STACK_COPY 512
/* The kernel's timer fires no more often, whatever the period. */
#define SHORTEST_PERIOD_NS 10000U

struct sampler {
    struct perf_event_attr attr;
    struct wait_probes *probes; /* NULL unless waits are sampled */
    GArray *processors;         /* int */
    /* An idle event on ourselves owns each, so that no sampled thread's exit hangs it up. */
    struct drained_buffer *buffers;
    struct drainer *drainer;
    GArray *event_fds; /* int */
    const GArray *records;
    guint position; /* in those */
    uint64_t lost;  /* by the kernel */
    uint64_t lost_by_closed;
    uint64_t dropped;
    uint64_t lost_described;
    uint64_t throttles;
};

static struct perf_event_attr plain_attr(uint64_t software_event) {
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = software_event,
        .disabled = true,
        .exclude_kernel = true,
        .exclude_hv = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
    };
}

/* The clock, since a count of cycles takes another time on each kind of core and at each speed. */
static struct perf_event_attr sampling_attr(struct sampling_options options) {
    struct perf_event_attr attr = plain_attr(PERF_COUNT_SW_CPU_CLOCK);
    attr.sample_period = NS_PER_SECOND / options.frequency;
    attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN;
    attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attr.sample_regs_user = SAMPLED_REGISTERS;
    attr.sample_stack_user = SAMPLE_MAX_STACK;
    attr.sample_max_stack =
        (uint16_t)MIN(kernel_setting("perf_event_max_stack", PERF_MAX_STACK_DEPTH), UINT16_MAX);
    if (options.start == START_AT_ONCE)
        attr.sample_type |= PERF_SAMPLE_ID;
    /* Linux 7.3 refuses the kernel's half of a chain to whoever may not sample the kernel. */
    attr.exclude_callchain_kernel = true;
    attr.inherit = options.start != START_ON_PROCESSORS;
    attr.exclude_idle = !attr.inherit;
    attr.enable_on_exec = options.start == START_AT_EXEC;
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.sample_id_all = true;
    return attr;
}

/* Its records end in the same fields as the timer's, since they share a buffer. */
static struct perf_event_attr switch_attr(struct perf_event_attr attr) {
    attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
    attr.sample_period = 1;
    attr.sample_type &= PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID;
    attr.sample_regs_user = attr.sample_stack_user = 0;
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = false;
    attr.context_switch = true;
    return attr;
}

static bool adopt_if_allowed(struct sampler *sampler, struct perf_event_attr attr) {
    int fd = open_perf_event(attr, 0, -1);
    if (fd < 0)
        return false;
    close(fd);
    sampler->attr = attr;
    return true;
}

static void adopt_optional_features(struct sampler *sampler) {
    struct perf_event_attr with_kernel = sampler->attr;
    with_kernel.exclude_kernel = with_kernel.exclude_callchain_kernel = false;
    adopt_if_allowed(sampler, with_kernel);

    struct perf_event_attr with_cgroup = sampler->attr;
    with_cgroup.sample_type |= PERF_SAMPLE_CGROUP;
    adopt_if_allowed(sampler, with_cgroup);

    struct perf_event_attr counting_losses = sampler->attr;
    counting_losses.read_format = PERF_FORMAT_LOST;
    adopt_if_allowed(sampler, counting_losses);
}

static int processor_number(const struct sampler *sampler, guint index) {
    return g_array_index(sampler->processors, int, index);
}

/* The event is never enabled. */
static bool may_sample_processors(const struct sampler *sampler) {
    int fd = open_perf_event(plain_attr(PERF_COUNT_SW_DUMMY), EVERY_PROCESS,
                             processor_number(sampler, 0));
    close_if_open(fd);
    return fd >= 0;
}

static void close_buffers(struct sampler *sampler) {
    for (guint i = 0; i < sampler->processors->len; i++) {
        perf_buffer_unmap(&sampler->buffers[i].buffer);
        close_if_open(sampler->buffers[i].event_fd);
        sampler->buffers[i].event_fd = -1;
    }
}

static size_t samples_in(unsigned milliseconds, unsigned frequency) {
    return (size_t)frequency * milliseconds / 1000 + 1;
}

static bool open_buffer_events(struct sampler *sampler, size_t size, unsigned frequency) {
    struct perf_event_attr attr = plain_attr(PERF_COUNT_SW_DUMMY);
    attr.watermark = true;
    /* At a low rate, the session's polls mostly come first, and spare the drainer its wakeups. */
    bool half_is_ample = !sampler->probes &&
                         size / 2 >= samples_in(2 * AMPLE_BUFFER_MS, frequency) * RECORD_MAX_SIZE;
    attr.wakeup_watermark = (uint32_t)(size / (half_is_ample ? 2 : 4));
    for (guint i = 0; i < sampler->processors->len; i++) {
        sampler->buffers[i].event_fd = open_perf_event(attr, 0, processor_number(sampler, i));
        if (sampler->buffers[i].event_fd < 0)
            return false;
    }
    return true;
}

static bool map_buffers(struct sampler *sampler, size_t size) {
    for (guint i = 0; i < sampler->processors->len; i++)
        if (!perf_buffer_map(&sampler->buffers[i].buffer, sampler->buffers[i].event_fd, size))
            return false;
    return true;
}

static size_t wanted_buffer_size(const struct sampler *sampler, unsigned frequency) {
    size_t size = USUAL_BUFFER_SIZE;
    while (size < samples_in(AMPLE_BUFFER_MS, frequency) * RECORD_MAX_SIZE &&
           size < LARGEST_BUFFER_SIZE && 2 * size * sampler->processors->len <= ALL_BUFFERS_MAX)
        size *= 2;
    return size;
}

static uint32_t stack_copy_size(size_t buffer_size, unsigned frequency) {
    /* At a low rate too, the buffer must take several samples, since it wakes at a quarter. */
    size_t share = buffer_size / MAX(samples_in(SHORTEST_BUFFER_MS, frequency), 4);
    size_t size = (share - MIN(share, SAMPLE_OVERHEAD)) / SMALLEST_STACK_COPY * SMALLEST_STACK_COPY;
    return (uint32_t)CLAMP(size, SMALLEST_STACK_COPY, SAMPLE_MAX_STACK);
}

/* Only the kernel knows how much more this user may lock, so smaller sizes are tried in turn. */
static bool make_buffers(struct sampler *sampler, unsigned frequency, GError **error) {
    size_t smallest = MAX(SMALLEST_BUFFER_SIZE, (size_t)getpagesize());
    for (size_t size = wanted_buffer_size(sampler, frequency); size >= smallest; size /= 2) {
        close_buffers(sampler);
        if (!open_buffer_events(sampler, size, frequency))
            return explain_refusal(errno, 0, error);
        if (map_buffers(sampler, size)) {
            sampler->attr.sample_stack_user = stack_copy_size(size, frequency);
            return true;
        }
    }
    fail_with(error, ERROR_SYSTEM,
              "no locked memory is left for samples (%s); end this user's other recordings, or "
              "raise `ulimit -l` or kernel.perf_event_mlock_kb",
              g_strerror(errno));
    return false;
}

struct sampler *sampler_new(struct sampling_options options, struct sample_queue *samples,
                            GError **error) {
    unsigned frequency = options.frequency;
    int highest = kernel_setting("perf_event_max_sample_rate", G_MAXINT);
    if (frequency > (unsigned)highest) {
        fail_with(error, ERROR_LIMIT,
                  "%u Hz is above kernel.perf_event_max_sample_rate; use -F %d or less", frequency,
                  highest);
        return NULL;
    }
    g_autoptr(Sampler) sampler = g_new0(struct sampler, 1);
    sampler->event_fds = g_array_new(FALSE, FALSE, sizeof(int));
    guint count = (sampler->processors = online_processors())->len;
    sampler->buffers = g_new(struct drained_buffer, count);
    for (guint i = 0; i < count; i++)
        sampler->buffers[i] = (struct drained_buffer){.event_fd = -1};
    if (options.wall && !(sampler->probes = wait_probes_load(frequency, error)))
        return NULL;
    if (!adopt_if_allowed(sampler, sampling_attr(options))) {
        explain_refusal(errno, 0, error);
        return NULL;
    }
    /* Now, although a unit may not start for days. */
    if (options.start == START_ON_PROCESSORS && !may_sample_processors(sampler)) {
        explain_refusal(errno, EVERY_PROCESS, error);
        return NULL;
    }
    adopt_optional_features(sampler);
    if (make_buffers(sampler, frequency, error))
        sampler->drainer =
            drainer_start(sampler->buffers, count, &sampler->attr, sampler->probes, samples, error);
    return sampler->drainer ? g_steal_pointer(&sampler) : NULL;
}

void sampler_free(struct sampler *sampler) {
    close_all(sampler->event_fds);
    g_array_unref(sampler->event_fds);
    g_clear_pointer(&sampler->drainer, drainer_stop);
    g_clear_pointer(&sampler->probes, wait_probes_free);
    close_buffers(sampler);
    g_free(sampler->buffers);
    g_array_unref(sampler->processors);
    g_free(sampler);
}

static int open_events(struct sampler *sampler, struct perf_event_attr attr, pid_t tid) {
    /* A running thread's events start enabled: enabling later can miss a child born meanwhile. */
    attr.disabled = attr.enable_on_exec;
    for (guint i = 0; i < sampler->processors->len; i++) {
        int fd = open_perf_event(attr, tid, processor_number(sampler, i));
        if (fd < 0)
            return errno;
        g_array_append_val(sampler->event_fds, fd);
        if ((attr.context_switch && !wait_probes_attach(sampler->probes, fd)) ||
            ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, sampler->buffers[i].event_fd) != 0)
            return errno;
    }
    return 0;
}

int sampler_add_thread(struct sampler *sampler, pid_t pid, pid_t tid) {
    int cause = open_events(sampler, sampler->attr, tid);
    if (cause != 0 || !sampler->probes)
        return cause;
    cause = open_events(sampler, switch_attr(sampler->attr), tid);
    if (cause == 0 && !sampler->attr.enable_on_exec)
        drainer_add_thread(sampler->drainer, pid, tid);
    return cause;
}

int sampler_add_processors(struct sampler *sampler, int cgroup) {
    for (guint i = 0; i < sampler->processors->len; i++) {
        int processor = processor_number(sampler, i);
        int fd = cgroup < 0 ? open_perf_event(sampler->attr, EVERY_PROCESS, processor)
                            : open_cgroup_event(sampler->attr, cgroup, processor);
        if (fd < 0 && errno == ENODEV) /* it has gone offline */
            continue;
        if (fd < 0)
            return errno;
        g_array_append_val(sampler->event_fds, fd);
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, sampler->buffers[i].event_fd) != 0 ||
            ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) != 0)
            return errno;
    }
    return 0;
}

void sampler_collect(struct sampler *sampler) {
    sampler->records = drainer_collect(sampler->drainer, &sampler->dropped);
    sampler->position = 0;
}

const struct record *sampler_next(struct sampler *sampler) {
    while (sampler->position < sampler->records->len) {
        const struct record *record =
            &g_array_index(sampler->records, struct record, sampler->position++);
        if (record->type == RECORD_SAMPLE || record->type == RECORD_TASK)
            return record;
        if (record->type == RECORD_LOST && !(sampler->attr.read_format & PERF_FORMAT_LOST))
            sampler->lost += record->lost;
        sampler->throttles += record->type == RECORD_THROTTLED;
    }
    return NULL;
}

/* The kernel writes a loss record only once there is room again, so the last may never come. */
static void read_lost_counts(struct sampler *sampler) {
    if (!(sampler->attr.read_format & PERF_FORMAT_LOST) || sampler->event_fds->len == 0)
        return;
    sampler->lost = sampler->lost_by_closed;
    for (guint i = 0; i < sampler->event_fds->len; i++) {
        struct {
            uint64_t value;
            uint64_t lost;
        } counts;
        if (read(g_array_index(sampler->event_fds, int, i), &counts, sizeof counts) ==
            sizeof counts)
            sampler->lost += counts.lost;
    }
}

void sampler_flush(struct sampler *sampler, uint64_t time) {
    if (sampler->probes)
        drainer_flush_waits(sampler->drainer, time);
}

void sampler_close_events(struct sampler *sampler) {
    for (guint i = 0; i < sampler->event_fds->len; i++)
        ioctl(g_array_index(sampler->event_fds, int, i), PERF_EVENT_IOC_DISABLE, 0);
    read_lost_counts(sampler);
    sampler->lost_by_closed = sampler->lost;
    close_all(sampler->event_fds);
}

void sampler_stop(struct sampler *sampler) {
    /* First, while each wait's end is still reported. */
    if (sampler->probes)
        drainer_end_waits(sampler->drainer);
    sampler_close_events(sampler);
}

void sampler_begin(const struct sampler *sampler, struct profile *profile) {
    bool wall = profile->info.wall = sampler->probes != NULL;
    g_free(profile->info.event);
    profile->info.event = g_strdup(wall ? "wall" : "cpu-clock");
    profile->info.unit = wall ? WEIGHT_NANOSECONDS : WEIGHT_SAMPLES;
    profile->info.sample_ns = MAX(sampler->attr.sample_period, SHORTEST_PERIOD_NS);
}

void sampler_describe(struct sampler *sampler, struct profile *profile) {
    read_lost_counts(sampler);
    uint64_t lost = sampler->lost + sampler->dropped - sampler->lost_described;
    sampler->lost_described += lost;
    profile->info.lost_samples += lost;
    if (lost > 0)
        profile_note(profile,
                     "%" PRIu64 " lost: the buffers filled before they could be read; lower -F, or "
                     "run stubscope at a higher priority (nice -n -10)",
                     lost);
    if (sampler->throttles > 0)
        profile_note(profile, "the kernel paused sampling %" PRIu64 " times; lower -F",
                     sampler->throttles);
    sampler->throttles = 0;
    if (sampler->attr.sample_stack_user < SAMPLE_MAX_STACK)
        profile_note(profile,
                     "only %u bytes of each stack were copied, so that the buffers would not "
                     "overflow; for deeper stacks, raise `ulimit -l` or lower -F",
                     sampler->attr.sample_stack_user);
    if (sampler->attr.exclude_kernel)
        profile_note(profile, "time in the kernel is left out; to see it, run as root or with "
                              "kernel.perf_event_paranoid at 1");
}
