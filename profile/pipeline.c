#include "profile/pipeline.h"

/* The main thread must stay prompt, to reach the files of a short-lived process while it lives. */
#define SLICE_NS 5000000
#define SYMBOLS_WAIT_US 1000
/* A sample may come from its buffer a little after a later event from another's. */
#define EVICTION_MARGIN_NS (NS_PER_SECOND / 2)

struct pipeline {
    struct recording *recording;
    struct process_table *processes;
    struct stack_builder *builder;

    /* Samples leave the recording in batches. Each waits, and is then named. */
    struct spool *waiting;
    uint64_t waiting_until;    /* when it left */
    struct spool *being_named; /* NULL between batches */
    uint64_t being_named_until;

    struct spool *deferred;
    GHashTable *deferred_pids;
    GError *read_error; /* the first */
};

struct pipeline *pipeline_new(struct recording *recording, struct process_table *processes,
                              unsigned depth_limit) {
    struct pipeline *pipeline = g_new(struct pipeline, 1);
    *pipeline = (struct pipeline){
        .recording = recording,
        .processes = processes,
        .builder = stack_builder_new(processes, depth_limit),
        .deferred = spool_new(),
        .deferred_pids = g_hash_table_new(NULL, NULL),
    };
    return pipeline;
}

void pipeline_free(struct pipeline *pipeline) {
    stack_builder_free(pipeline->builder);
    spool_free(pipeline->waiting);
    spool_free(pipeline->being_named);
    spool_free(pipeline->deferred);
    g_hash_table_unref(pipeline->deferred_pids);
    g_clear_error(&pipeline->read_error);
    g_free(pipeline);
}

void count_lost_sample(struct profile *profile, const GError *cause) {
    profile->info.lost_samples++;
    if (cause)
        profile_note(profile, "samples were lost: %s", cause->message);
}

static void keep_for_later(struct spool *spool, const struct sample *sample,
                           struct profile *profile) {
    g_autoptr(GError) error = NULL;
    if (!spool_add(spool, sample, &error))
        count_lost_sample(profile, error);
}

static const struct sample *next_sample(struct pipeline *pipeline, struct spool *spool) {
    return spool ? spool_next(spool, pipeline->read_error ? NULL : &pipeline->read_error) : NULL;
}

static void evict_before(struct pipeline *pipeline, uint64_t time) {
    process_table_evict(pipeline->processes, time - MIN(time, EVICTION_MARGIN_NS),
                        pipeline->deferred_pids);
}

/* A large symbol table takes many slices to read, so other threads do that. */
static bool symbols_are_ready(struct pipeline *pipeline, const struct sample *sample) {
    const struct recorded_process *process =
        process_table_find(pipeline->processes, sample->pid, sample->time);
    const struct mapping *mapping = NULL;
    for (size_t i = sample->kernel_depth; i < sample->depth; i++) {
        if (mapping && sample->addresses[i] - mapping->span.address < mapping->span.size)
            continue;
        mapping = recorded_process_mapping(process, sample->addresses[i], sample->time);
        if (mapping && mapping->binary && !binary_symbols_are_ready(mapping->binary))
            return false;
    }
    return !stack_builder_would_block(pipeline->builder, sample);
}

bool pipeline_work(struct pipeline *pipeline, struct profile *profile, uint64_t now) {
    bool tables_changed = process_table_follow_files(pipeline->processes);
    if (!pipeline->being_named && now - pipeline->waiting_until >= NAMING_DELAY_NS) {
        pipeline->being_named = pipeline->waiting;
        pipeline->being_named_until = pipeline->waiting_until;
        pipeline->waiting = recording_take_samples(pipeline->recording);
        pipeline->waiting_until = now;
        process_table_refresh(pipeline->processes);
        tables_changed = true;
    }
    if (!pipeline->being_named)
        return false;
    if (tables_changed)
        stack_builder_begin(pipeline->builder, profile, NAME_IF_FINAL);
    for (uint64_t end = clock_now_ns() + SLICE_NS; clock_now_ns() < end;) {
        const struct sample *sample = next_sample(pipeline, pipeline->being_named);
        if (!sample) {
            g_clear_pointer(&pipeline->being_named, spool_free);
            evict_before(pipeline, pipeline->being_named_until);
            return false;
        }
        if (!symbols_are_ready(pipeline, sample)) {
            spool_put_back(pipeline->being_named);
            g_usleep(SYMBOLS_WAIT_US);
        } else if (!stack_builder_add(pipeline->builder, sample)) {
            g_hash_table_add(pipeline->deferred_pids, GINT_TO_POINTER(sample->pid));
            keep_for_later(pipeline->deferred, sample, profile);
        }
    }
    return true;
}

bool pipeline_flush(struct pipeline *pipeline, struct profile *profile, uint64_t until,
                    const bool *shown, GError **error) {
    process_table_refresh(pipeline->processes);
    stack_builder_begin(pipeline->builder, profile, NAME_NOW);
    /* Samples with kernel frames go last, while another thread reads the kernel's symbols. */
    struct spool *last = spool_new();
    struct spool *spools[] = {pipeline->deferred, pipeline->being_named, pipeline->waiting,
                              recording_take_samples(pipeline->recording), last};
    for (size_t i = 0; i < G_N_ELEMENTS(spools); i++) {
        for (const struct sample *sample; (sample = next_sample(pipeline, spools[i]));) {
            if (shown && !shown[sample->event])
                continue;
            if (sample->time > until)
                keep_for_later(pipeline->recording->spool, sample, profile);
            else if (spools[i] == last || !stack_builder_would_block(pipeline->builder, sample) ||
                     !spool_add(last, sample, NULL))
                stack_builder_add(pipeline->builder, sample);
        }
        spool_free(spools[i]);
    }
    pipeline->waiting = pipeline->being_named = NULL;
    pipeline->deferred = spool_new();
    g_hash_table_remove_all(pipeline->deferred_pids);
    stack_builder_summarize(pipeline->builder);
    if (until != TIME_NEVER)
        evict_before(pipeline, until);
    if (!pipeline->read_error)
        return true;
    g_propagate_error(error, g_steal_pointer(&pipeline->read_error));
    return false;
}
