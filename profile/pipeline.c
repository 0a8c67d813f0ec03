#include "profile/pipeline.h"

#include "profile/code/lookup.h"
#include "profile/spool.h"

/* The main thread must stay prompt, to reach the files of a short-lived process while it lives. */
#define SLICE_NS 5000000
#define SYMBOLS_WAIT_US 1000
/* A sample may come from its buffer a little after a later one from another's. */
#define DISORDER_NS (NS_PER_SECOND / 2)
/* A batch costs much the same with a few samples as with a hundred, so at a low rate it waits for
 * this many periods, unless its stacks are many. */
#define BATCH_PERIODS 200
#define LONGEST_BATCH_NS (10 * NS_PER_SECOND)
#define BATCH_BYTES (STACK_BUDGET / 16)

struct pipeline {
    struct process_table *processes;
    struct stack_builder *builder;
    struct profile *profile; /* that the builder has begun, or NULL */
    uint64_t refreshed;      /* the table has all that was published before this */
    uint64_t awaited;
    uint64_t incomplete_from; /* `awaited`, as of that refresh */

    struct sample_queue *fresh;
    struct sample_queue *held; /* until the next flush, or until their room is needed */
    bool making_room;

    /* What was unwound but could not yet be named goes on in batches. Each may be NULL. */
    struct spool *unwound;
    struct spool *waiting;
    uint64_t waiting_since;
    struct spool *being_named;
    struct spool *deferred;

    GHashTable *deferred_pids; /* of the held and the deferred */
    GError *read_error;        /* the first */
};

struct pipeline *pipeline_new(struct sample_queue *samples, struct process_table *processes) {
    struct pipeline *pipeline = g_new(struct pipeline, 1);
    *pipeline = (struct pipeline){
        .processes = processes,
        .builder = stack_builder_new(processes),
        .awaited = TIME_NEVER,
        .incomplete_from = TIME_NEVER,
        .fresh = samples,
        .held = sample_queue_new(),
        .deferred_pids = g_hash_table_new(NULL, NULL),
    };
    return pipeline;
}

void pipeline_free(struct pipeline *pipeline) {
    stack_builder_free(pipeline->builder);
    sample_queue_free(pipeline->held);
    spool_free(pipeline->unwound);
    spool_free(pipeline->waiting);
    spool_free(pipeline->being_named);
    spool_free(pipeline->deferred);
    g_hash_table_unref(pipeline->deferred_pids);
    g_clear_error(&pipeline->read_error);
    g_free(pipeline);
}

static void keep_for_later(struct spool **spool, const struct unwound_sample *sample,
                           struct profile *profile) {
    g_autoptr(GError) error = NULL;
    *spool = *spool ?: spool_new();
    if (!spool_add(*spool, sample, &error))
        profile->info.lost_samples++;
    if (error)
        profile_note(profile, "samples were lost: %s", error->message);
}

static const struct unwound_sample *next_sample(struct pipeline *pipeline, struct spool *spool) {
    return spool ? spool_next(spool, pipeline->read_error ? NULL : &pipeline->read_error) : NULL;
}

static void evict_before(struct pipeline *pipeline, uint64_t time, GHashTable *waiting_pids) {
    const struct sample *oldest = sample_queue_peek(pipeline->fresh);
    time = MIN(time, oldest ? oldest->time : TIME_NEVER);
    time = MIN(time, MIN(spool_earliest(pipeline->unwound), spool_earliest(pipeline->waiting)));
    stack_builder_keep_compilations(pipeline->builder);
    process_table_evict(pipeline->processes, time - MIN(time, DISORDER_NS), waiting_pids);
}

/* Whether the stack ends in code that a buffered jitdump may yet describe. */
static bool rules_may_come(struct pipeline *pipeline, const struct unwound_sample *sample) {
    const struct call_stack *stack = &sample->stack;
    if (stack->end != STACK_NO_RULES)
        return false;
    struct recorded_process *process =
        process_table_find(pipeline->processes, sample->pid, sample->time);
    struct code_query query = {stack->frames[stack->depth - 1].address, sample->time,
                               .without_perf_map = true, .may_wait = true};
    return process && process_code_find(process->code, query).pending;
}

/* Whether an attach that is under way may yet describe the code of that time. */
static bool is_awaited(const struct pipeline *pipeline, uint64_t time) {
    return time + DISORDER_NS >= pipeline->incomplete_from;
}

static bool hold(struct pipeline *pipeline, const struct sample *sample) {
    g_hash_table_add(pipeline->deferred_pids, GINT_TO_POINTER(sample->pid));
    const struct sample cut = sample_queue_cut_at_root(pipeline->fresh, *sample);
    return sample_queue_push(pipeline->held, &cut);
}

static void name_or_defer(struct pipeline *pipeline, const struct unwound_sample *sample,
                          struct profile *profile) {
    if (stack_builder_add_unwound(pipeline->builder, sample))
        return;
    g_hash_table_add(pipeline->deferred_pids, GINT_TO_POINTER(sample->pid));
    keep_for_later(&pipeline->deferred, sample, profile);
}

static size_t stack_bytes(struct pipeline *pipeline) {
    return sample_queue_bytes(pipeline->fresh) + sample_queue_bytes(pipeline->held);
}

/* Before an attach, most of what fills the room lies beyond roots that nobody has seen yet. So the
 * fresh samples go first then, and those that need the attach are held without that part. */
static bool takes_room_from_held(struct pipeline *pipeline) {
    size_t spared = pipeline->incomplete_from == TIME_NEVER ? 0 : STACK_BUDGET / 2;
    return pipeline->making_room && sample_queue_bytes(pipeline->held) > spared;
}

static bool needs_attach(const struct pipeline *pipeline, const struct unwound_sample *sample) {
    return is_awaited(pipeline, sample->time) &&
           (sample->stack.end == STACK_NO_AGENT || sample->stack.end == STACK_NO_RULES);
}

/* Returns false if no stack is due. */
static bool unwind_oldest(struct pipeline *pipeline, struct profile *profile) {
    pipeline->making_room = pipeline->making_room && stack_bytes(pipeline) > STACK_BUDGET / 2;
    struct sample_queue *queue = takes_room_from_held(pipeline) ? pipeline->held : pipeline->fresh;
    const struct sample *sample = sample_queue_peek(queue);
    bool has_waited = sample && sample->time + NAMING_DELAY_NS <= pipeline->refreshed &&
                      !is_awaited(pipeline, sample->time);
    if (!has_waited && !(sample && pipeline->making_room && sample->time < pipeline->refreshed))
        return pipeline->making_room = false;

    const struct unwound_sample *unwound = stack_builder_unwind(pipeline->builder, sample);
    sample_queue_note_root(pipeline->fresh, sample, unwound->stack.root_sp);
    bool may_improve = pipeline->making_room
                           ? queue == pipeline->fresh && needs_attach(pipeline, unwound)
                           : rules_may_come(pipeline, unwound);
    if (!may_improve || !hold(pipeline, sample)) {
        if (has_waited && !stack_builder_would_block(pipeline->builder, unwound))
            name_or_defer(pipeline, unwound, profile);
        else
            keep_for_later(&pipeline->unwound, unwound, profile);
    }
    sample_queue_pop(queue);
    return true;
}

/* Returns false if no batch is due. */
static bool name_spooled(struct pipeline *pipeline, struct profile *profile) {
    const struct unwound_sample *sample = next_sample(pipeline, pipeline->being_named);
    if (!sample) {
        g_clear_pointer(&pipeline->being_named, spool_free);
    } else if (!stack_builder_would_block(pipeline->builder, sample)) {
        name_or_defer(pipeline, sample, profile);
    } else {
        spool_put_back(pipeline->being_named);
        g_usleep(SYMBOLS_WAIT_US);
    }
    return sample != NULL;
}

/* A refresh empties the caches of rules and names, so there is one for each batch, and another only
 * when room is needed. Returns whether there was one. */
static bool refresh_if_due(struct pipeline *pipeline, uint64_t now) {
    uint64_t age = now - pipeline->waiting_since;
    uint64_t period = process_table_recording(pipeline->processes)->sample_period;
    bool batch_is_due =
        age >= NAMING_DELAY_NS && (age >= MIN(BATCH_PERIODS * period, LONGEST_BATCH_NS) ||
                                   sample_queue_bytes(pipeline->fresh) >= BATCH_BYTES);
    if (batch_is_due && !pipeline->being_named) {
        evict_before(pipeline, now - NAMING_DELAY_NS, pipeline->deferred_pids);
        sample_queue_trim(pipeline->fresh); /* it is now at its fullest */
        pipeline->being_named = pipeline->waiting;
        pipeline->waiting = g_steal_pointer(&pipeline->unwound);
        pipeline->waiting_since = now;
    } else if (!pipeline->making_room && stack_bytes(pipeline) > STACK_BUDGET) {
        pipeline->making_room = true;
    } else {
        return false;
    }
    process_table_refresh(pipeline->processes);
    pipeline->refreshed = now;
    pipeline->incomplete_from = pipeline->awaited;
    return true;
}

void pipeline_await(struct pipeline *pipeline, uint64_t since) {
    pipeline->awaited = since;
}

bool pipeline_work(struct pipeline *pipeline, struct profile *profile, uint64_t now) {
    bool files_changed = process_table_follow_files(pipeline->processes);
    if (refresh_if_due(pipeline, now) || files_changed || profile != pipeline->profile)
        stack_builder_begin(pipeline->builder, pipeline->profile = profile, NAME_IF_FINAL);
    for (uint64_t end = clock_now_ns() + SLICE_NS; clock_now_ns() < end;)
        if (!unwind_oldest(pipeline, profile) && !name_spooled(pipeline, profile))
            return false;
    return true;
}

/* Samples go last if another thread is still reading their symbols. */
static void name_now(struct pipeline *pipeline, const struct unwound_sample *sample,
                     struct spool *last) {
    if (!last || !stack_builder_would_block(pipeline->builder, sample) ||
        !spool_add(last, sample, NULL))
        stack_builder_add_unwound(pipeline->builder, sample);
}

static void flush_queue(struct pipeline *pipeline, struct sample_queue *queue, uint64_t until,
                        struct spool *last) {
    for (const struct sample *sample; (sample = sample_queue_peek(queue));
         sample_queue_pop(queue)) {
        if (sample->time <= until)
            name_now(pipeline, stack_builder_unwind(pipeline->builder, sample), last);
        else if (queue == pipeline->fresh && sample->time - until > DISORDER_NS)
            return;
        else if (!hold(pipeline, sample))
            pipeline->profile->info.lost_samples++;
    }
}

bool pipeline_flush(struct pipeline *pipeline, struct profile *profile, uint64_t until,
                    GError **error) {
    process_table_refresh(pipeline->processes);
    stack_builder_begin(pipeline->builder, pipeline->profile = profile, NAME_NOW);
    g_hash_table_remove_all(pipeline->deferred_pids);
    struct spool *last = spool_new();
    struct sample_queue *held = pipeline->held;
    pipeline->held = sample_queue_new();
    flush_queue(pipeline, held, until, last);
    sample_queue_free(held);
    flush_queue(pipeline, pipeline->fresh, until, last);

    struct spool *spools[] = {
        g_steal_pointer(&pipeline->deferred), g_steal_pointer(&pipeline->being_named),
        g_steal_pointer(&pipeline->waiting), g_steal_pointer(&pipeline->unwound), last};
    for (size_t i = 0; i < G_N_ELEMENTS(spools); i++) {
        for (const struct unwound_sample *sample; (sample = next_sample(pipeline, spools[i]));) {
            if (sample->time > until)
                keep_for_later(&pipeline->unwound, sample, profile);
            else
                name_now(pipeline, sample, spools[i] == last ? NULL : last);
        }
        spool_free(spools[i]);
    }
    stack_builder_summarize(pipeline->builder);
    pipeline->profile = NULL;
    /* What is held now is later. A busy process always has some, and must forget all the same. */
    g_autoptr(GHashTable) none = g_hash_table_new(NULL, NULL);
    if (until != TIME_NEVER)
        evict_before(pipeline, until, none);
    if (!pipeline->read_error)
        return true;
    g_propagate_error(error, g_steal_pointer(&pipeline->read_error));
    return false;
}
