#include "profile/samples/recording.h"

#include "profile/samples/namer.h"
#include "profile/samples/spool.h"
#include "profile/samples/threads.h"

struct recording {
    /* Those without kernel frames are named first, while the kernel's symbols are being read. */
    struct spool *user_samples;
    struct spool *kernel_samples;
    bool has_kernel_frames;
    GArray *events; /* struct task_event */
    guint events_told;
    bool events_sorted;
    GStringChunk *strings;
    GHashTable *build_ids; /* by the address of the path in `strings` */
    struct threads *threads;
    struct recording_totals totals;
    unsigned depth_limit;
};

struct recording *recording_new(void) {
    struct recording *recording = g_new0(struct recording, 1);
    recording->user_samples = spool_new();
    recording->kernel_samples = spool_new();
    recording->events = g_array_new(FALSE, FALSE, sizeof(struct task_event));
    recording->strings = g_string_chunk_new(4096);
    recording->build_ids = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    recording->threads = threads_new();
    recording->totals.first_time = UINT64_MAX;
    recording->depth_limit = UINT_MAX;
    return recording;
}

void recording_free(struct recording *recording) {
    spool_free(recording->user_samples);
    spool_free(recording->kernel_samples);
    g_array_unref(recording->events);
    g_string_chunk_free(recording->strings);
    g_hash_table_unref(recording->build_ids);
    threads_free(recording->threads);
    g_free(recording);
}

static void add_event(struct recording *recording, struct task_event event) {
    if (event.text)
        event.text = g_string_chunk_insert_const(recording->strings, event.text);
    g_array_remove_range(recording->events, 0, recording->events_told);
    recording->events_told = 0;
    g_array_append_val(recording->events, event);
    recording->events_sorted = false;
}

bool recording_add(struct recording *recording, const struct record *record, GError **error) {
    struct recording_totals *totals = &recording->totals;
    switch (record->type) {
    case RECORD_SAMPLE:
        if (!spool_add(record->sample.kernel_depth ? recording->kernel_samples
                                                   : recording->user_samples,
                       &record->sample, error))
            return false;
        recording->has_kernel_frames |= record->sample.kernel_depth > 0;
        totals->samples++;
        totals->first_time = MIN(totals->first_time, record->sample.time);
        totals->last_time = MAX(totals->last_time, record->sample.time);
        break;
    case RECORD_TASK:
        add_event(recording, record->task);
        break;
    case RECORD_LOST:
        totals->lost += record->lost;
        break;
    case RECORD_THROTTLED:
    case RECORD_IGNORED:
        break;
    }
    return true;
}

void recording_forget_records(struct recording *recording) {
    spool_free(recording->user_samples);
    spool_free(recording->kernel_samples);
    recording->user_samples = spool_new();
    recording->kernel_samples = spool_new();
    g_array_set_size(recording->events, 0);
    recording->totals = (struct recording_totals){.first_time = UINT64_MAX};
}

void recording_set_build_id(struct recording *recording, const char *path,
                            const struct build_id *build_id) {
    g_hash_table_insert(recording->build_ids, g_string_chunk_insert_const(recording->strings, path),
                        g_memdup2(build_id, sizeof *build_id));
}

void recording_set_depth_limit(struct recording *recording, unsigned frames) {
    recording->depth_limit = frames;
}

const struct recording_totals *recording_totals(const struct recording *recording) {
    return &recording->totals;
}

static int by_time(gconstpointer left, gconstpointer right) {
    const struct task_event *a = left;
    const struct task_event *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

static void tell_mapping(const struct recording *recording, struct symbolizer *symbolizer,
                         const struct task_event *event) {
    const struct build_id *listed = g_hash_table_lookup(recording->build_ids, event->text);
    struct mapping_event mapping = {
        .pid = event->pid,
        .time = event->time,
        .start = event->map.start,
        .length = event->map.length,
        .offset = event->map.offset,
        .path = event->text,
        .inode = event->map.inode,
        .build_id = listed && !event->map.build_id.size ? *listed : event->map.build_id,
        .identified_late = !event->map.build_id.size,
    };
    symbolizer_mmap(symbolizer, &mapping);
}

const struct task_event *recording_advance(struct recording *recording,
                                           struct symbolizer *symbolizer, uint64_t until,
                                           bool *process_ended) {
    if (!recording->events_sorted)
        g_array_sort(recording->events, by_time); /* stable: equal times keep their order */
    recording->events_sorted = true;
    if (recording->events_told == recording->events->len)
        return NULL;
    const struct task_event *event =
        &g_array_index(recording->events, struct task_event, recording->events_told);
    if (event->time > until)
        return NULL;
    recording->events_told++;

    bool ended = threads_apply(recording->threads, event);
    if (ended)
        symbolizer_exit(symbolizer, event->pid, event->time);
    else if (event->type == TASK_MAP && event->pid >= 0)
        tell_mapping(recording, symbolizer, event);
    else if (event->type == TASK_EXEC)
        symbolizer_exec(symbolizer, event->pid, event->time);
    /* perf makes up a fork at time 0 for each process that was there, whose mappings are its own.
     */
    else if (event->type == TASK_FORK && event->pid != event->parent.pid && event->time > 0)
        symbolizer_fork(symbolizer, event->parent.pid, event->pid, event->time);
    if (process_ended)
        *process_ended = ended;
    return event;
}

bool recording_name_samples(struct recording *recording, struct symbolizer *symbolizer,
                            const bool *shown, struct profile *profile, GError **error) {
    if (recording->has_kernel_frames)
        symbolizer_prepare_kernel(symbolizer);
    while (recording_advance(recording, symbolizer, UINT64_MAX, NULL))
        continue;
    bool by_period = profile_get_info(profile)->unit != WEIGHT_SAMPLES;
    struct namer *namer = namer_new(symbolizer, profile, recording->depth_limit);
    GError *read_error = NULL;
    struct spool *spools[] = {recording->user_samples, recording->kernel_samples};
    for (size_t i = 0; i < G_N_ELEMENTS(spools) && !read_error; i++)
        for (const struct sample *sample; (sample = spool_next(spools[i], &read_error));)
            if (!shown || shown[sample->event])
                namer_add(namer, sample,
                          threads_name_at(recording->threads, sample->tid, sample->time),
                          by_period ? sample->period : 1);
    namer_finish(namer);
    if (read_error)
        g_propagate_error(error, read_error);
    return !read_error;
}
