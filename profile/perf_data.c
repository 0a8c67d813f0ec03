#include "profile/perf_data.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/error.h"
#include "profile/formats/perf_data/perf_file.h"
#include "profile/formats/text/event_choice.h"
#include "profile/spool.h"

#define FILE_CLOCK_TICK_NS 10000000U
#define QUICK_COPY_NS 100000000U

/* The events whose samples make the profile: one, or one for each kind of core. */
struct shown_events {
    const struct perf_file_event *first;
    struct event_choice choice;
    bool by_index[PERF_FILE_MAX_EVENTS];
};

static void shown_events_clear(struct shown_events *shown) {
    event_choice_clear(&shown->choice);
}

/* As from `-e cycles -e cycles`, which would count everything twice. */
static bool repeats_shown_event(const struct perf_file *file, const struct shown_events *shown,
                                const struct perf_file_event *event) {
    for (guint i = 0; i < event->index; i++) {
        const struct perf_file_event *earlier = file->events->pdata[i];
        if (shown->by_index[i] && earlier->attr.config == event->attr.config &&
            strcmp(earlier->name, event->name) == 0)
            return true;
    }
    return false;
}

static bool choose_events(const struct perf_file *file, struct shown_events *shown,
                          struct profile *profile, GError **error) {
    const char *wanted = shown->choice.wanted;
    /* "cycles" means "cycles:u" only where no event has the very name. */
    for (guint i = 0; wanted && !shown->choice.chosen && i < file->events->len; i++) {
        const struct perf_file_event *event = file->events->pdata[i];
        if (event->samples > 0 && strcmp(event->name, wanted) == 0)
            shown->choice.chosen = g_strdup(wanted);
    }
    for (guint i = 0; i < file->events->len; i++) {
        const struct perf_file_event *event = file->events->pdata[i];
        shown->by_index[i] = event->samples > 0 &&
                             event_choice_accepts(&shown->choice, event->name) &&
                             !repeats_shown_event(file, shown, event);
        if (shown->by_index[i] && !shown->first)
            shown->first = event;
    }
    if (shown->first || shown->choice.others)
        return event_choice_finish(&shown->choice, file->name, profile, error);
    if (file->input->cut)
        return fail_with(error, ERROR_SYSTEM, "%s", file->input->cut->message);
    if (file->damage)
        return fail_with(error, ERROR_MALFORMED, "%s, and no sample can be read", file->damage);
    return fail_with(error, ERROR_MALFORMED, "%s has no samples", file->name);
}

static enum sample_clock clock_of(const struct perf_event_attr *attr) {
    if (!(attr->sample_type & PERF_SAMPLE_TIME))
        return SAMPLE_CLOCK_NONE;
    return attr->use_clockid && attr->clockid == CLOCK_MONOTONIC ? SAMPLE_CLOCK_MONOTONIC
                                                                 : SAMPLE_CLOCK_OTHER;
}

/* A copy is younger than its recording, and was written in a moment. So its last change still
 * bounds the recording's end, but its birth says nothing of the start. */
static void date_by_file(const struct perf_file *file, struct recording_clock *clock) {
    const struct recording *recording = file->recording;
    const struct file_times times = file->input->times;
    if (!file->input->has_times)
        return;
    clock->ended = times.written / G_USEC_PER_SEC + 1;
    if (clock->kind == SAMPLE_CLOCK_NONE)
        return;
    clock->realtime_lead =
        (int64_t)((uint64_t)times.written * 1000 - recording->last_time + FILE_CLOCK_TICK_NS);
    uint64_t length = MAX(recording->last_time - recording->first_time, QUICK_COPY_NS);
    if (times.born && times.written - times.born >= (int64_t)(length / 1000))
        clock->began = times.born / G_USEC_PER_SEC;
}

/* perf dates its samples by reading their clock beside the date. In a time namespace that reading
 * is shifted, and the samples then seem to precede it, or to follow the file's last write. */
static bool has_true_wall_clock(const struct perf_file *file) {
    const struct file_times times = file->input->times;
    if (!file->has_wall_clock || file->recording->first_time < file->wall_clock_read)
        return false;
    if (!file->input->has_times)
        return true;
    uint64_t written = (uint64_t)times.written * 1000 + FILE_CLOCK_TICK_NS - file->wall_clock_lead;
    return written < file->wall_clock_read || written >= file->recording->last_time;
}

static struct recording_clock recording_clock_of(const struct perf_file *file,
                                                 const struct perf_event_attr *attr) {
    const struct recording *recording = file->recording;
    struct recording_clock clock = {clock_of(attr), .last_sample = recording->last_time};
    if (has_true_wall_clock(file) && clock.kind != SAMPLE_CLOCK_NONE) {
        uint64_t lead = file->wall_clock_lead;
        clock.realtime_lead = (int64_t)lead;
        clock.began = (int64_t)((recording->first_time + lead) / NS_PER_SECOND);
        clock.ended = (int64_t)((recording->last_time + lead) / NS_PER_SECOND) + 1;
    } else {
        date_by_file(file, &clock);
    }
    clock.saved_by = file->input->has_times ? file->input->times.written + FILE_CLOCK_TICK_NS / 1000
                                            : g_get_real_time();
    return clock;
}

static void add_notes(const struct perf_file *file, const struct shown_events *shown,
                      struct profile *profile) {
    if (file->input->cut)
        profile_note(profile, "the report has only the first %" PRIu64 " MiB of %s: %s",
                     file->input->size >> 20, file->name, file->input->cut->message);
    else if (file->damage)
        profile_note(profile, "%s; the report has what could be read", file->damage);
    uint64_t lost = file->recording->lost;
    if (lost > 0)
        profile_note(profile,
                     "%" PRIu64 " lost: perf record fell behind; give it larger buffers (-m 1024) "
                     "or a lower frequency (-F)",
                     lost);
    if (!(shown->first->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
        profile_note(profile, "the samples have no callers; record with perf record -g");
}

struct naming {
    const struct shown_events *shown;
    struct stack_builder *builder;
    struct spool *waiting; /* for symbols that other threads are reading */
};

static void name_sample(const struct sample *sample, void *context) {
    const struct naming *naming = context;
    if (!naming->shown->by_index[sample->event])
        return;
    const struct unwound_sample *unwound = stack_builder_unwind(naming->builder, sample);
    if (!stack_builder_would_block(naming->builder, unwound) ||
        !spool_add(naming->waiting, unwound, NULL))
        stack_builder_add_unwound(naming->builder, unwound);
}

static bool name_waiting(const struct naming *naming, GError **error) {
    GError *failure = NULL;
    for (const struct unwound_sample *sample; (sample = spool_next(naming->waiting, &failure));)
        stack_builder_add_unwound(naming->builder, sample);
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}

static bool name_samples(struct perf_file *file, const struct shown_events *shown,
                         struct profile *profile, GError **error) {
    g_autoptr(ProcessTable) processes = process_table_new(&(struct recording_info){
        .clock = recording_clock_of(file, &shown->first->attr),
        .kernel_build_id = file->kernel_build_id,
        .kernel_symbol = file->kernel_symbol,
        .kernel_symbol_address = file->kernel_symbol_address,
        .perf_arguments = file->arguments,
    });
    for (struct task_event *event; (event = recording_next_event(file->recording, TIME_NEVER));) {
        if (event->type == TASK_MAP && !event->map.build_id.size) {
            const struct build_id *listed = g_hash_table_lookup(file->build_ids, event->text);
            event->map.build_id = listed ? *listed : event->map.build_id;
            event->map.identified_late = true;
        }
        process_table_apply(processes, event);
    }
    struct naming naming = {shown, stack_builder_new(processes), spool_new()};
    stack_builder_begin(naming.builder, profile, NAME_NOW);
    bool read =
        perf_file_visit_samples(file, name_sample, &naming, error) && name_waiting(&naming, error);
    spool_free(naming.waiting);
    add_notes(file, shown, profile);
    stack_builder_summarize(naming.builder);
    stack_builder_free(naming.builder);
    return read;
}

/* The recorded command, where "--" tells it from perf's options. */
static char *title_of(const struct perf_file *file) {
    for (char **word = file->arguments; word && *word; word++)
        if (strcmp(*word, "--") == 0 && word[1])
            return g_strjoinv(" ", word + 1);
    return g_strdup(file->name);
}

static void describe(const struct perf_file *file, const struct shown_events *shown,
                     struct profile *profile) {
    const struct recording *recording = file->recording;
    const struct perf_event_attr *attr = &shown->first->attr;
    bool counts_time =
        attr->type == PERF_TYPE_SOFTWARE &&
        (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
    struct profile_info *info = &profile->info;
    g_free(info->title);
    info->title = title_of(file);
    g_free(info->event);
    info->event = g_strdup(shown->choice.chosen);
    info->unit = counts_time ? WEIGHT_NANOSECONDS : WEIGHT_EVENTS;
    if (attr->freq && !(attr->sample_type & PERF_SAMPLE_PERIOD))
        info->unit = WEIGHT_SAMPLES;
    info->lost_samples = recording->lost;
    if (attr->sample_type & PERF_SAMPLE_TIME) {
        info->has_times = true;
        info->start_time = recording->first_time;
        info->duration_ns = recording->last_time - recording->first_time;
        info->start_unix_ns =
            has_true_wall_clock(file) ? recording->first_time + file->wall_clock_lead : 0;
    }
}

static bool read_input(struct perf_input *input, const char *name, const char *event,
                       struct profile *profile, GError **error) {
    g_autoptr(PerfFile) file = perf_file_new(input, name);
    if (!perf_file_read_header(file, error) || !perf_file_read_records(file, error))
        return false;
    __attribute__((cleanup(shown_events_clear))) struct shown_events shown = {.choice.wanted =
                                                                                  event};
    if (!choose_events(file, &shown, profile, error))
        return false;
    describe(file, &shown, profile);
    return name_samples(file, &shown, profile, error);
}

bool perf_data_read(int fd, const char *name, const char *event, struct profile *profile,
                    GError **error) {
    return read_input(perf_input_of_file(fd), name, event, profile, error);
}

bool perf_data_read_stream(const void *head, size_t head_size, FILE *rest, const char *name,
                           const char *event, struct profile *profile, GError **error) {
    return read_input(perf_input_of_stream(head, head_size, rest), name, event, profile, error);
}
