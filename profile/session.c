#include "profile/session.h"

#include "base/proc_files.h"
#include "base/temporary.h"
#include "profile/pipeline.h"
#include "profile/runtimes/runtime_tracker.h"
#include "profile/sampling/attach.h"
#include "profile/sampling/refusal.h"
#include "profile/sampling/unsampled.h"

/* Short, to reach the files of a short-lived process while it lives. */
#define POLL_MILLISECONDS 20
/* Reading the list of processors takes as long as several samples do. */
#define PROCESSORS_CHECK_NS (NS_PER_SECOND / 2)

struct session {
    struct profile *profile; /* of the open window */
    uint64_t began;
    uint64_t window_began;
    uint64_t stopped; /* 0 while it samples */
    uint64_t processors_checked;

    struct sample_queue *samples;
    struct sampler *sampler;
    struct recording *recording;
    struct process_table *processes;
    struct pipeline *pipeline;
    struct runtime_tracker *runtimes;
    struct unsampled *unsampled;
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
        .processes = process_table_new(&(struct recording_info){.clock = recording_clock_live()}),
        .runtimes = runtime_tracker_new(),
        .unsampled = unsampled,
    };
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
    g_free(session);
}

void session_prepare_launch(struct session *session, struct launch *launch) {
    runtime_tracker_prepare_launch(session->runtimes, launch);
}

void session_prepare_process(struct session *session, pid_t pid) {
    runtime_tracker_prepare_family(session->runtimes, pid);
}

bool session_add_child(struct session *session, pid_t pid, GError **error) {
    session->window_began = session->window_began ?: clock_now_ns();
    int cause = sampler_add_thread(session->sampler, pid, pid);
    return cause == 0 || explain_refusal(cause, pid, error);
}

bool session_add_process(struct session *session, pid_t pid, GError **error) {
    session->window_began = session->window_began ?: clock_now_ns();
    return attach_to_family(session->sampler, pid, session->recording, session->profile, error);
}

/* Returns the time up to which all events have been applied: whatever led to an event from before
 * the buffers were read is in one of them. */
static uint64_t take_records(struct session *session) {
    uint64_t now = clock_now_ns();
    sampler_collect(session->sampler);
    for (const struct record *record; (record = sampler_next(session->sampler));) {
        if (record->type == RECORD_SAMPLE && record->sample.state == THREAD_RUNNING)
            runtime_tracker_count_sample(session->runtimes, &record->sample, session->processes);
        recording_add(session->recording, record);
    }
    for (const struct task_event *event;
         (event = recording_next_event(session->recording, session->stopped ? TIME_NEVER : now));) {
        bool process_ended = process_table_apply(session->processes, event);
        runtime_tracker_take_event(session->runtimes, event, process_ended, session->profile);
        unsampled_take_event(session->unsampled, event);
    }
    if (session->stopped || now - session->processors_checked >= PROCESSORS_CHECK_NS) {
        unsampled_check_processors(session->unsampled);
        session->processors_checked = now;
    }
    return now;
}

int session_poll(struct session *session) {
    /* First, so that the events of an attach that has returned are taken too. */
    pipeline_await(session->pipeline, runtime_tracker_attaching_since(session->runtimes));
    uint64_t now = take_records(session);
    /* A command that is about to end must be noticed sooner. */
    uint64_t age_ms = (now - session->began) / 1000000;
    int pause = (int)MIN(1 + age_ms / 10, POLL_MILLISECONDS);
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
    if (!unsampled_describe(session->unsampled, profile) && session->recording->samples == 0)
        profile_note(profile, "nothing ran for long enough to be sampled; a sleeping or waiting "
                              "thread takes no samples without --wall");
    bool named =
        pipeline_flush(session->pipeline, profile, session->stopped ? until : ended, error);
    session->window_began = ended;
    session->profile = next ?: profile;
    sampler_begin(session->sampler, session->profile);
    return named;
}
