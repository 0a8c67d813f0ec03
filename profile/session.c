#include "profile/session.h"

#include <malloc.h>

#include "base/proc_files.h"
#include "base/temporary.h"
#include "profile/membership.h"
#include "profile/pipeline.h"
#include "profile/process/cgroup_owners.h"
#include "profile/sampling/refusal.h"
#include "profile/sampling/unsampled.h"

/* Short, to reach the files of a short-lived process while it lives. */
#define POLL_MILLISECONDS 20
/* At a low rate, a process that is gone by then has hardly a sample. */
#define LONGEST_POLL_MILLISECONDS 200
#define SAMPLES_PER_POLL 4
/* Reading the list of processors takes as long as several samples do. */
#define PROCESSORS_CHECK_NS (NS_PER_SECOND / 2)

struct session {
    struct profile *profile; /* of the open window */
    uint64_t began;
    uint64_t window_began;
    uint64_t stopped; /* 0 while it samples */
    uint64_t processors_checked;
    struct sampling_options options;

    struct sample_queue *samples;
    struct sampler *sampler;
    struct recording *recording;
    struct process_table *processes;
    struct pipeline *pipeline;
    struct runtime_tracker *runtimes;
    struct unsampled *unsampled;
    struct scope *scope; /* NULL under a command */
    struct membership membership;
    GArray *sampled; /* struct sample, in brief: those of one poll */
};

struct session *session_start(struct sampling_options options, struct profile *profile,
                              GError **error) {
    if (!check_temporary_folder(error))
        return NULL;
    struct unsampled *unsampled = unsampled_new();
    struct sample_queue *samples = sample_queue_new();
    struct sampler *sampler = sampler_new(options, samples, error);
    if (!sampler) {
        sample_queue_free(samples);
        unsampled_free(unsampled);
        return NULL;
    }
    sampler_begin(sampler, profile);
    struct session *session = g_new(struct session, 1);
    *session = (struct session){
        .profile = profile,
        .began = clock_now_ns(),
        .samples = samples,
        .sampler = sampler,
        .recording = recording_new(),
        .processes = process_table_new(&(struct recording_info){
            .clock = recording_clock_live(), .sample_period = NS_PER_SECOND / options.frequency}),
        .runtimes = runtime_tracker_new(),
        .unsampled = unsampled,
        .options = options,
        .sampled = g_array_new(FALSE, FALSE, sizeof(struct sample)),
    };
    session->membership = (struct membership){.processes = session->processes,
                                              .runtimes = session->runtimes,
                                              .recording = session->recording};
    session->pipeline = pipeline_new(samples, session->processes);
    return session;
}

void session_remove_files(struct session *session) {
    if (session->runtimes)
        runtime_tracker_finish(g_steal_pointer(&session->runtimes), session->profile);
}

void session_free(struct session *session) {
    sampler_free(session->sampler);
    pipeline_free(session->pipeline);
    sample_queue_free(session->samples);
    process_table_free(session->processes);
    session_remove_files(session);
    recording_free(session->recording);
    unsampled_free(session->unsampled);
    g_clear_pointer(&session->scope, scope_free);
    g_array_unref(session->sampled);
    g_free(session);
}

void session_prepare_launch(struct session *session, struct launch *launch) {
    runtime_tracker_prepare_launch(session->runtimes, launch);
}

bool session_add_child(struct session *session, pid_t pid, GError **error) {
    session->window_began = session->window_began ?: clock_now_ns();
    int cause = sampler_add_thread(session->sampler, pid, pid);
    return cause == 0 || explain_refusal(cause, pid, error);
}

bool session_add_targets(struct session *session, const struct targets *targets, bool publishes,
                         char **published, GError **error) {
    session->membership.scope = session->scope = scope_new(targets, error);
    if (!session->scope)
        return false;
    session->profile->info.title = scope_title(session->scope);
    const GArray *roots = scope_roots(session->scope);
    for (guint i = 0; publishes && i < roots->len; i++)
        runtime_tracker_prepare_family(session->runtimes, g_array_index(roots, pid_t, i));
    if (publishes)
        runtime_tracker_prepare_later(session->runtimes,
                                      targets->kind == TARGET_ALL
                                          ? (const char *const *)(published ?: (char *[]){NULL})
                                          : NULL);
    session->window_began = clock_now_ns();
    return scope_start(session->scope, session->sampler, session->recording, session->profile,
                       error);
}

bool session_targets_ended(const struct session *session) {
    return session->scope && scope_has_ended(session->scope);
}

static int latest_first(gconstpointer one, gconstpointer other) {
    const struct sample *a = one, *b = other;
    return (a->time < b->time) - (a->time > b->time);
}

/* After the events that tell of their processes, but before those processes' ends. */
static void count_samples(struct session *session, uint64_t until, uint64_t now) {
    for (GArray *left = session->sampled; left->len > 0; g_array_set_size(left, left->len - 1)) {
        const struct sample *sample = &g_array_index(left, struct sample, left->len - 1);
        if (sample->time >= until)
            break;
        cgroup_owners_add_sample(process_table_cgroups(session->processes), sample->cgroup,
                                 sample->time);
        if (sample->time <= now)
            membership_notice(&session->membership, sample->pid, session->profile);
        runtime_tracker_count_sample(session->runtimes, sample, session->processes);
    }
}

/* Returns the time up to which all events have been applied: whatever led to an event from before
 * the buffers were read is in one of them. */
static uint64_t take_records(struct session *session) {
    if (session->scope && !session->stopped &&
        scope_follow(session->scope, session->sampler, session->profile))
        session->membership.compared = 0;
    process_table_follow_clock(session->processes);
    if (!session->stopped)
        membership_begin_poll(&session->membership);
    uint64_t now = clock_now_ns();
    sampler_collect(session->sampler);
    for (const struct record *record; (record = sampler_next(session->sampler));) {
        if (record->type == RECORD_SAMPLE && record->sample.state == THREAD_RUNNING)
            g_array_append_val(session->sampled, record->sample);
        recording_add(session->recording, record);
    }
    g_array_sort(session->sampled, latest_first);
    for (const struct task_event *event;
         (event = recording_next_event(session->recording, session->stopped ? TIME_NEVER : now));) {
        if (event->type == TASK_EXIT)
            count_samples(session, event->time, now);
        membership_apply(&session->membership, event, session->profile);
        if (session->options.start != START_ON_PROCESSORS)
            unsampled_take_event(session->unsampled, event);
    }
    count_samples(session, TIME_NEVER, now);
    membership_end_poll(&session->membership, now, session->profile);
    if (session->stopped || now - session->processors_checked >= PROCESSORS_CHECK_NS) {
        unsampled_check_processors(session->unsampled);
        session->processors_checked = now;
    }
    return now;
}

int session_poll(struct session *session) {
    /* First, so that the events of an attach that has returned are taken too. */
    runtime_tracker_join_attaches(session->runtimes);
    uint64_t now = take_records(session);
    pipeline_await(session->pipeline, runtime_tracker_attaching_since(session->runtimes));
    /* A command that is about to end must be noticed sooner. */
    uint64_t age_ms = (now - session->began) / 1000000;
    unsigned longest = CLAMP(SAMPLES_PER_POLL * 1000 / session->options.frequency,
                             POLL_MILLISECONDS, LONGEST_POLL_MILLISECONDS);
    int pause = (int)MIN(1 + age_ms / 10, longest);
    session->profile->info.start_time = session->window_began;
    return pipeline_work(session->pipeline, session->profile, now) ? 0 : pause;
}

uint64_t session_sample_count(const struct session *session) {
    return session->recording->samples;
}

void session_stop(struct session *session) {
    sampler_stop(session->sampler);
    session->stopped = clock_now_ns();
    take_records(session);
    runtime_tracker_await_names(session->runtimes);
}

bool session_flush(struct session *session, uint64_t until, struct profile *next, GError **error) {
    struct profile *profile = session->profile;
    if (!session->stopped)
        sampler_flush(session->sampler, MIN(until, clock_now_ns()));
    uint64_t now = session->stopped ?: take_records(session);
    uint64_t ended = MIN(until, now);
    const struct recording_clock *clock = &process_table_recording(session->processes)->clock;
    profile->info.start_unix_ns = session->window_began + (uint64_t)clock->realtime_lead;
    profile->info.start_time = session->window_began;
    profile->info.has_times = true;
    profile->info.duration_ns = ended - MIN(ended, session->window_began);
    profile->info.sampled_live = true;
    profile->info.host = g_strdup(g_get_host_name());
    sampler_describe(session->sampler, profile);
    bool was_missing = session->scope && scope_describe(session->scope, profile);
    if (!unsampled_describe(session->unsampled, profile) && !was_missing &&
        session->recording->samples == 0 && !profile->info.is_windowed)
        profile_note(profile, "nothing ran for long enough to be sampled; a sleeping or waiting "
                              "thread takes no samples without --wall");
    bool named =
        pipeline_flush(session->pipeline, profile, session->stopped ? until : ended, error);
    if (next) {
        runtime_tracker_flush(session->runtimes, ended, profile);
        cgroup_owners_evict(process_table_cgroups(session->processes), ended);
        malloc_trim(0); /* or one busy window would set our size for good */
    }
    session->window_began = ended;
    session->profile = next ?: profile;
    sampler_begin(session->sampler, session->profile);
    return named;
}
