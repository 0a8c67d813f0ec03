#include "profile/record/sampler.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "profile/error.h"
#include "profile/record/proc_files.h"
#include "profile/record/refusal.h"
#include "profile/record/ring.h"

/* What kernel.perf_event_mlock_kb grants any user for each processor. */
#define USUAL_RING_SIZE ((size_t)512 << 10)
#define LARGEST_RING_SIZE ((size_t)4 << 20)
#define SMALLEST_RING_SIZE ((size_t)16 << 10)
#define USUAL_FREQUENCY 2000
#define NANOSECONDS_PER_SECOND 1000000000U
/* The kernel's timer fires no more often, whatever the period. */
#define SHORTEST_PERIOD_NS 10000U

struct processor {
    int number;
    /* An idle event on ourselves owns the ring, so that no sampled thread's exit hangs it up. */
    int owner_fd;
    struct ring ring;
    GHashTable *sampled_by; /* by tid: the id of the one event whose samples count */
};

struct sampler {
    struct perf_event_attr attr;
    struct processor *processors;
    guint processor_count;
    GArray *event_fds; /* int */
    guint current;
    bool in_ring;
    uint64_t lost;
    uint64_t throttles;
    struct record record;
    struct address_buffer addresses;
    uint8_t scratch[RECORD_MAX_SIZE];
};

static int open_event(struct perf_event_attr attr, pid_t tid, int processor) {
    return (int)syscall(SYS_perf_event_open, &attr, tid, processor, -1, PERF_FLAG_FD_CLOEXEC);
}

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
static struct perf_event_attr sampling_attr(unsigned frequency, enum sampling_start start) {
    struct perf_event_attr attr = plain_attr(PERF_COUNT_SW_CPU_CLOCK);
    attr.sample_period = NANOSECONDS_PER_SECOND / frequency;
    attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN;
    if (start == START_AT_ONCE)
        attr.sample_type |= PERF_SAMPLE_ID;
#ifdef __x86_64__
    attr.sample_type |= PERF_SAMPLE_STACK_USER;
    attr.sample_stack_user = STACK_TOP_SIZE;
#endif
    /* Linux 7.3 refuses the kernel's half of a chain to whoever may not sample the kernel. */
    attr.exclude_callchain_kernel = true;
    attr.inherit = true;
    attr.enable_on_exec = start == START_AT_EXEC;
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.sample_id_all = true;
    return attr;
}

static bool adopt_if_allowed(struct sampler *sampler, struct perf_event_attr attr) {
    int fd = open_event(attr, 0, -1);
    if (fd < 0)
        return false;
    close(fd);
    sampler->attr = attr;
    return true;
}

static void take_what_is_allowed(struct sampler *sampler) {
    struct perf_event_attr with_kernel = sampler->attr;
    with_kernel.exclude_kernel = with_kernel.exclude_callchain_kernel = false;
    adopt_if_allowed(sampler, with_kernel);

    struct perf_event_attr counting_losses = sampler->attr;
    counting_losses.read_format = PERF_FORMAT_LOST;
    adopt_if_allowed(sampler, counting_losses);
}

static bool map_rings_of_size(struct sampler *sampler, size_t size) {
    for (guint i = 0; i < sampler->processor_count; i++)
        ring_unmap(&sampler->processors[i].ring);
    for (guint i = 0; i < sampler->processor_count; i++)
        if (!ring_map(&sampler->processors[i].ring, sampler->processors[i].owner_fd, size))
            return false;
    return true;
}

static bool make_rings(struct sampler *sampler, unsigned frequency, GError **error) {
    for (guint i = 0; i < sampler->processor_count; i++) {
        struct processor *processor = &sampler->processors[i];
        processor->owner_fd = open_event(plain_attr(PERF_COUNT_SW_DUMMY), 0, processor->number);
        if (processor->owner_fd < 0)
            return explain_refusal(errno, 0, error);
    }
    size_t smallest = MAX(SMALLEST_RING_SIZE, (size_t)getpagesize());
    size_t size = frequency > USUAL_FREQUENCY ? LARGEST_RING_SIZE : USUAL_RING_SIZE;
    for (; size >= smallest; size /= 2)
        if (map_rings_of_size(sampler, size))
            return true;
    g_set_error(error, PROFILE_ERROR, PROFILE_ERROR_SYSTEM,
                "no locked memory is left for samples (%s); end this user's other recordings, or "
                "raise `ulimit -l` or kernel.perf_event_mlock_kb",
                g_strerror(errno));
    return false;
}

struct sampler *sampler_new(unsigned frequency, enum sampling_start start, GError **error) {
    int highest = kernel_setting("perf_event_max_sample_rate", G_MAXINT);
    if (frequency > (unsigned)highest) {
        g_set_error(error, PROFILE_ERROR, PROFILE_ERROR_LIMIT,
                    "%u Hz is above kernel.perf_event_max_sample_rate; use -F %d or less",
                    frequency, highest);
        return NULL;
    }
    g_autoptr(GArray) numbers = online_processors();
    g_autoptr(Sampler) sampler = g_new0(struct sampler, 1);
    sampler->event_fds = g_array_new(FALSE, FALSE, sizeof(int));
    sampler->processor_count = numbers->len;
    sampler->processors = g_new(struct processor, numbers->len);
    for (guint i = 0; i < numbers->len; i++)
        sampler->processors[i] = (struct processor){.number = g_array_index(numbers, int, i),
                                                    .owner_fd = -1,
                                                    .sampled_by = g_hash_table_new(NULL, NULL)};
    if (!adopt_if_allowed(sampler, sampling_attr(frequency, start))) {
        explain_refusal(errno, 0, error);
        return NULL;
    }
    take_what_is_allowed(sampler);
    return make_rings(sampler, frequency, error) ? g_steal_pointer(&sampler) : NULL;
}

static void close_events(struct sampler *sampler) {
    for (guint i = 0; i < sampler->event_fds->len; i++)
        close(g_array_index(sampler->event_fds, int, i));
    g_array_set_size(sampler->event_fds, 0);
}

void sampler_free(struct sampler *sampler) {
    close_events(sampler);
    g_array_unref(sampler->event_fds);
    for (guint i = 0; i < sampler->processor_count; i++) {
        struct processor *processor = &sampler->processors[i];
        ring_unmap(&processor->ring);
        if (processor->owner_fd >= 0)
            close(processor->owner_fd);
        g_hash_table_unref(processor->sampled_by);
    }
    g_free(sampler->processors);
    g_free(sampler);
}

int sampler_add_thread(struct sampler *sampler, pid_t tid) {
    /* A running thread's events start enabled: enabling later can miss a child born meanwhile. */
    struct perf_event_attr attr = sampler->attr;
    attr.disabled = attr.enable_on_exec;
    for (guint i = 0; i < sampler->processor_count; i++) {
        const struct processor *processor = &sampler->processors[i];
        int fd = open_event(attr, tid, processor->number);
        if (fd < 0)
            return errno;
        g_array_append_val(sampler->event_fds, fd);
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, processor->owner_fd) != 0)
            return errno;
    }
    return 0;
}

void sampler_list_wakeups(const struct sampler *sampler, GArray *descriptors) {
    for (guint i = 0; i < sampler->processor_count; i++) {
        struct pollfd wakeup = {.fd = sampler->processors[i].owner_fd, .events = POLLIN};
        g_array_append_val(descriptors, wakeup);
    }
}

/* A thread born while we attach may inherit an event and get one of its own too. */
static bool is_second_sampling(struct processor *processor, const struct record *record) {
    if (record->id == 0)
        return false;
    gpointer tid = GINT_TO_POINTER(record->sample.tid);
    gpointer first = g_hash_table_lookup(processor->sampled_by, tid);
    if (!first)
        g_hash_table_insert(processor->sampled_by, tid, GSIZE_TO_POINTER(record->id));
    return first && first != GSIZE_TO_POINTER(record->id);
}

static void forget_thread(struct sampler *sampler, pid_t tid) {
    for (guint i = 0; i < sampler->processor_count; i++)
        g_hash_table_remove(sampler->processors[i].sampled_by, GINT_TO_POINTER(tid));
}

/* Returns whether the record is for the caller. */
static bool take_record(struct sampler *sampler, struct processor *processor) {
    const struct record *record = &sampler->record;
    switch (record->type) {
    case RECORD_SAMPLE:
        return !is_second_sampling(processor, record);
    case RECORD_TASK:
        if (record->task.type == TASK_FORK || record->task.type == TASK_EXIT)
            forget_thread(sampler, record->task.tid);
        return true;
    case RECORD_LOST:
        if (!(sampler->attr.read_format & PERF_FORMAT_LOST))
            sampler->lost += record->lost;
        return false;
    case RECORD_THROTTLED:
        sampler->throttles++;
        return false;
    default:
        return false;
    }
}

const struct record *sampler_next(struct sampler *sampler) {
    for (; sampler->current < sampler->processor_count; sampler->current++) {
        struct processor *processor = &sampler->processors[sampler->current];
        if (!sampler->in_ring)
            ring_look(&processor->ring);
        sampler->in_ring = true;
        for (const uint8_t *bytes; (bytes = ring_next(&processor->ring, sampler->scratch));)
            if (record_decode(&sampler->attr, bytes, &sampler->addresses, &sampler->record) &&
                take_record(sampler, processor))
                return &sampler->record;
        sampler->in_ring = false;
    }
    sampler->current = 0;
    return NULL;
}

void sampler_stop(struct sampler *sampler) {
    /* A record tells of a loss only once there is room again; the count has the last ones too. */
    for (guint i = 0; i < sampler->event_fds->len; i++) {
        int fd = g_array_index(sampler->event_fds, int, i);
        struct {
            uint64_t value;
            uint64_t lost;
        } counts;
        ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
        if (read(fd, &counts, sizeof counts) == sizeof counts)
            sampler->lost += counts.lost;
    }
    close_events(sampler);
}

void sampler_describe(const struct sampler *sampler, struct profile *profile) {
    struct profile_info *info = profile_info(profile);
    g_free(info->event);
    info->event = g_strdup("cpu-clock");
    info->sample_ns = MAX(sampler->attr.sample_period, SHORTEST_PERIOD_NS);
    info->lost_samples += sampler->lost;
    if (sampler->lost > 0)
        profile_note(profile,
                     "%" PRIu64 " lost: the buffers filled before they could be read; lower -F, or "
                     "run stubscope at a higher priority (nice -n -10)",
                     sampler->lost);
    if (sampler->throttles > 0)
        profile_note(profile, "the kernel paused sampling %" PRIu64 " times; lower -F",
                     sampler->throttles);
    if (sampler->attr.exclude_kernel)
        profile_note(profile, "time in the kernel is left out; to see it, run as root or with "
                              "kernel.perf_event_paranoid at 1");
}
