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

/* What kernel.perf_event_mlock_kb grants any user for each processor. */
#define USUAL_BUFFER_SIZE ((size_t)512 << 10)
#define LARGEST_BUFFER_SIZE ((size_t)4 << 20)
#define SMALLEST_BUFFER_SIZE ((size_t)16 << 10)
#define USUAL_FREQUENCY 2000
/* The kernel's timer fires no more often, whatever the period. */
#define SHORTEST_PERIOD_NS 10000U

struct processor {
    int number;
    GHashTable *sampled_by; /* by tid: the id of the one event whose samples count */
};

struct sampler {
    struct perf_event_attr attr;
    struct processor *processors;
    /* An idle event on ourselves owns each, so that no sampled thread's exit hangs it up. */
    struct drained_buffer *buffers;
    guint processor_count;
    struct drainer *drainer;
    GArray *event_fds; /* int */
    guint current;     /* the processor whose records are being read */
    guint position;    /* in those */
    uint64_t lost;
    uint64_t lost_described;
    uint64_t throttles;
    struct record record;
    struct address_buffer addresses;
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
static struct perf_event_attr sampling_attr(unsigned frequency, enum sampling_start start) {
    struct perf_event_attr attr = plain_attr(PERF_COUNT_SW_CPU_CLOCK);
    attr.sample_period = NS_PER_SECOND / frequency;
    attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN;
    attr.sample_type |= PERF_SAMPLE_REGS_USER;
    attr.sample_regs_user = SAMPLED_REGISTERS;
    if (start == START_AT_ONCE)
        attr.sample_type |= PERF_SAMPLE_ID;
#ifdef __x86_64__
    attr.sample_type |= PERF_SAMPLE_STACK_USER;
    attr.sample_stack_user = 1024;
#endif
    /* Linux 7.3 refuses the kernel's half of a chain to whoever may not sample the kernel. */
    attr.exclude_callchain_kernel = true;
    attr.inherit = true;
    attr.enable_on_exec = start == START_AT_EXEC;
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.sample_id_all = true;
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

    struct perf_event_attr counting_losses = sampler->attr;
    counting_losses.read_format = PERF_FORMAT_LOST;
    adopt_if_allowed(sampler, counting_losses);
}

static bool map_buffers_of_size(struct sampler *sampler, size_t size) {
    for (guint i = 0; i < sampler->processor_count; i++)
        perf_buffer_unmap(&sampler->buffers[i].buffer);
    for (guint i = 0; i < sampler->processor_count; i++)
        if (!perf_buffer_map(&sampler->buffers[i].buffer, sampler->buffers[i].event_fd, size))
            return false;
    return true;
}

static bool make_buffers(struct sampler *sampler, unsigned frequency, GError **error) {
    for (guint i = 0; i < sampler->processor_count; i++) {
        sampler->buffers[i].event_fd =
            open_perf_event(plain_attr(PERF_COUNT_SW_DUMMY), 0, sampler->processors[i].number);
        if (sampler->buffers[i].event_fd < 0)
            return explain_refusal(errno, 0, error);
    }
    size_t smallest = MAX(SMALLEST_BUFFER_SIZE, (size_t)getpagesize());
    size_t size = frequency > USUAL_FREQUENCY ? LARGEST_BUFFER_SIZE : USUAL_BUFFER_SIZE;
    for (; size >= smallest; size /= 2)
        if (map_buffers_of_size(sampler, size))
            return true;
    fail_with(error, ERROR_SYSTEM,
              "no locked memory is left for samples (%s); end this user's other recordings, or "
              "raise `ulimit -l` or kernel.perf_event_mlock_kb",
              g_strerror(errno));
    return false;
}

struct sampler *sampler_new(unsigned frequency, enum sampling_start start, GError **error) {
    int highest = kernel_setting("perf_event_max_sample_rate", G_MAXINT);
    if (frequency > (unsigned)highest) {
        fail_with(error, ERROR_LIMIT,
                  "%u Hz is above kernel.perf_event_max_sample_rate; use -F %d or less", frequency,
                  highest);
        return NULL;
    }
    g_autoptr(GArray) numbers = online_processors();
    g_autoptr(Sampler) sampler = g_new0(struct sampler, 1);
    sampler->event_fds = g_array_new(FALSE, FALSE, sizeof(int));
    sampler->processor_count = numbers->len;
    sampler->processors = g_new(struct processor, numbers->len);
    sampler->buffers = g_new(struct drained_buffer, numbers->len);
    for (guint i = 0; i < numbers->len; i++) {
        sampler->processors[i] =
            (struct processor){g_array_index(numbers, int, i), g_hash_table_new(NULL, NULL)};
        sampler->buffers[i] = (struct drained_buffer){.event_fd = -1};
    }
    if (!adopt_if_allowed(sampler, sampling_attr(frequency, start))) {
        explain_refusal(errno, 0, error);
        return NULL;
    }
    adopt_optional_features(sampler);
    if (make_buffers(sampler, frequency, error))
        sampler->drainer = drainer_start(sampler->buffers, sampler->processor_count, error);
    return sampler->drainer ? g_steal_pointer(&sampler) : NULL;
}

void sampler_free(struct sampler *sampler) {
    close_all(sampler->event_fds);
    g_array_unref(sampler->event_fds);
    g_clear_pointer(&sampler->drainer, drainer_stop);
    for (guint i = 0; i < sampler->processor_count; i++) {
        perf_buffer_unmap(&sampler->buffers[i].buffer);
        close_if_open(sampler->buffers[i].event_fd);
        g_hash_table_unref(sampler->processors[i].sampled_by);
    }
    g_free(sampler->buffers);
    g_free(sampler->processors);
    g_free(sampler);
}

int sampler_add_thread(struct sampler *sampler, pid_t tid) {
    /* A running thread's events start enabled: enabling later can miss a child born meanwhile. */
    struct perf_event_attr attr = sampler->attr;
    attr.disabled = attr.enable_on_exec;
    for (guint i = 0; i < sampler->processor_count; i++) {
        int fd = open_perf_event(attr, tid, sampler->processors[i].number);
        if (fd < 0)
            return errno;
        g_array_append_val(sampler->event_fds, fd);
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, sampler->buffers[i].event_fd) != 0)
            return errno;
    }
    return 0;
}

/* A thread born while we attach may inherit an event and get one of its own too. */
static bool is_duplicate_sample(struct processor *processor, const struct record *record) {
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
        return !is_duplicate_sample(processor, record);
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

void sampler_collect(struct sampler *sampler) {
    drainer_collect(sampler->drainer);
    sampler->current = sampler->position = 0;
}

const struct record *sampler_next(struct sampler *sampler) {
    for (; sampler->current < sampler->processor_count; sampler->current++, sampler->position = 0) {
        const GByteArray *records = sampler->buffers[sampler->current].records;
        while (sampler->position < records->len) {
            const uint8_t *bytes = records->data + sampler->position;
            sampler->position += ((const struct perf_event_header *)bytes)->size;
            if (record_decode(&sampler->attr, bytes, &sampler->addresses, &sampler->record) &&
                take_record(sampler, &sampler->processors[sampler->current]))
                return &sampler->record;
        }
    }
    return NULL;
}

/* The kernel writes a loss record only once there is room again, so the last may never come. */
static void read_lost_counts(struct sampler *sampler) {
    if (!(sampler->attr.read_format & PERF_FORMAT_LOST) || sampler->event_fds->len == 0)
        return;
    sampler->lost = 0;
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

void sampler_stop(struct sampler *sampler) {
    for (guint i = 0; i < sampler->event_fds->len; i++)
        ioctl(g_array_index(sampler->event_fds, int, i), PERF_EVENT_IOC_DISABLE, 0);
    read_lost_counts(sampler);
    close_all(sampler->event_fds);
}

void sampler_describe(struct sampler *sampler, struct profile *profile) {
    read_lost_counts(sampler);
    uint64_t lost = sampler->lost - sampler->lost_described;
    sampler->lost_described = sampler->lost;
    g_free(profile->info.event);
    profile->info.event = g_strdup("cpu-clock");
    profile->info.sample_ns = MAX(sampler->attr.sample_period, SHORTEST_PERIOD_NS);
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
    if (sampler->attr.exclude_kernel)
        profile_note(profile, "time in the kernel is left out; to see it, run as root or with "
                              "kernel.perf_event_paranoid at 1");
}
