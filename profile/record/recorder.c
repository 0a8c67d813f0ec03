#include "profile/record/recorder.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "profile/error.h"
#include "profile/record/attach.h"
#include "profile/record/census.h"
#include "profile/record/proc_files.h"
#include "profile/record/refusal.h"
#include "profile/record/runner.h"
#include "profile/record/unsampled.h"
#include "profile/samples/temporary.h"

/* The kernel wakes us only for a half-full ring. We look sooner, to reach the files of a
 * short-lived process while it lives. */
#define ROUND_MILLISECONDS 20
#define NANOSECONDS_PER_MICROSECOND 1000U

enum {
    WAKEUP_SIGNAL,
    WAKEUP_EXIT,
    WAKEUP_RINGS,
};

struct recorder {
    const struct recorder_options *options;
    struct profile *profile;
    struct launch *launch;
    struct runner runner;
    struct sampler *sampler;
    struct recording *recording;
    struct symbolizer *symbolizer;
    struct census *census;
    struct unsampled *unsampled;
    int signal_fd;
    int process_fd;
    GArray *wakeups; /* struct pollfd */
    int64_t began;   /* as g_get_monotonic_time gives it */
    bool out_of_room;
};

static struct recorder *unfinished;

void abandon_recording(void) {
    struct recorder *recorder = g_steal_pointer(&unfinished);
    if (!recorder)
        return;
    runner_abandon(&recorder->runner);
    if (recorder->launch)
        recorder->launch->outlived = runner_reap(&recorder->runner);
    g_clear_pointer(&recorder->census, census_free);
}

static void recorder_clear(struct recorder *recorder) {
    g_clear_pointer(&recorder->sampler, sampler_free);
    g_clear_pointer(&recorder->symbolizer, symbolizer_free);
    abandon_recording();
    g_clear_pointer(&recorder->unsampled, unsampled_free);
    g_clear_pointer(&recorder->recording, recording_free);
    g_clear_pointer(&recorder->launch, launch_free);
    g_array_unref(recorder->wakeups);
    if (recorder->signal_fd >= 0)
        close(recorder->signal_fd);
    if (recorder->process_fd >= 0)
        close(recorder->process_fd);
}

static bool prepare_this_process(struct recorder *recorder, GError **error) {
    struct runner *runner = &recorder->runner;
    bool runs_command = recorder->options->command != NULL;
    getrlimit(RLIMIT_NOFILE, &runner->descriptors);
    rlim_t most = runner->descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    recorder->signal_fd = runner->signal_fd = stop_signals_open(runs_command, &runner->signal_mask);
    if (recorder->signal_fd < 0)
        return explain_refusal(errno, 0, error);
    return !runs_command || runner_prepare(runner, error);
}

static bool watch_for_exit(struct recorder *recorder, pid_t pid, GError **error) {
    recorder->process_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (recorder->process_fd >= 0)
        return true;
    if (errno == ESRCH)
        return explain_refusal(errno, pid, error);
    if (errno == EINVAL || errno == ENOENT)
        g_set_error(error, PROFILE_ERROR, PROFILE_ERROR_SYSTEM,
                    "%d is a thread; give the id of its process (Tgid in /proc/%d/status)", pid,
                    pid);
    else
        g_set_error(error, PROFILE_ERROR, PROFILE_ERROR_SYSTEM, "cannot watch process %d: %s", pid,
                    g_strerror(errno));
    return false;
}

static bool start_command(struct recorder *recorder, GError **error) {
    struct launch *launch = recorder->launch = launch_new(recorder->options->command);
    profile_info(recorder->profile)->title = g_strjoinv(" ", launch->as_typed);
    if (!recorder->options->leave_runtimes_alone)
        census_prepare_launch(recorder->census, launch);
    struct runner *runner = &recorder->runner;
    if (!runner_start(runner, launch->arguments, launch->environment, error) ||
        !watch_for_exit(recorder, runner->pid, error))
        return false;
    int cause = sampler_add_thread(recorder->sampler, runner->pid);
    return cause ? explain_refusal(cause, runner->pid, error)
                 : runner_release(runner, launch->arguments[0], error);
}

static bool join_process(struct recorder *recorder, GError **error) {
    pid_t pid = recorder->options->pid;
    if (!watch_for_exit(recorder, pid, error))
        return false;
    g_autofree char *name = thread_name(pid, pid);
    profile_info(recorder->profile)->title = g_strdup_printf("%s (pid %d)", name ? name : "", pid);
    if (!recorder->options->leave_runtimes_alone)
        census_prepare_family(recorder->census, pid);
    return attach_to_family(recorder->sampler, pid, recorder->recording, recorder->profile, error);
}

static void take_record(struct recorder *recorder, const struct record *record) {
    if (record->type == RECORD_SAMPLE)
        census_count_sample(recorder->census, record->sample.pid);
    g_autoptr(GError) error = NULL;
    if ((record->type == RECORD_SAMPLE && recorder->out_of_room) ||
        !recording_add(recorder->recording, record, &error))
        profile_info(recorder->profile)->lost_samples++;
    if (error) {
        recorder->out_of_room = true;
        profile_note(recorder->profile, "the later samples are lost: %s", error->message);
    }
}

/* Whatever led to an event from before the round is in some ring by the time that we read it. */
static void read_round(struct recorder *recorder, bool last) {
    uint64_t settled = clock_now_ns();
    for (const struct record *record; (record = sampler_next(recorder->sampler));)
        take_record(recorder, record);
    bool ended;
    for (const struct task_event *event;
         (event = recording_advance(recorder->recording, recorder->symbolizer,
                                    last ? UINT64_MAX : settled, &ended));) {
        census_take_event(recorder->census, event, ended);
        unsampled_take_event(recorder->unsampled, event);
    }
    unsampled_check_processors(recorder->unsampled);
    symbolizer_release_removed_files(recorder->symbolizer);
}

static double seconds_since(int64_t moment) {
    return (double)(g_get_monotonic_time() - moment) / G_USEC_PER_SEC;
}

static void show_progress(const struct recorder *recorder, enum recording_stage stage) {
    if (recorder->options->progress)
        recorder->options->progress(stage, seconds_since(recorder->began),
                                    recording_totals(recorder->recording)->samples);
}

/* Waits for a round at most. Returns whether the process has ended. */
static bool wait_a_round(struct recorder *recorder) {
    struct pollfd *descriptors = &g_array_index(recorder->wakeups, struct pollfd, 0);
    return poll(descriptors, recorder->wakeups->len, ROUND_MILLISECONDS) > 0 &&
           descriptors[WAKEUP_EXIT].revents;
}

static struct ending sample_until_the_end(struct recorder *recorder) {
    const struct pollfd own[WAKEUP_RINGS] = {
        [WAKEUP_SIGNAL] = {.fd = recorder->signal_fd, .events = POLLIN},
        [WAKEUP_EXIT] = {.fd = recorder->process_fd, .events = POLLIN},
    };
    g_array_append_vals(recorder->wakeups, own, WAKEUP_RINGS);
    sampler_list_wakeups(recorder->sampler, recorder->wakeups);
    double duration = recorder->options->duration_seconds;
    for (struct ending ending = {0};;) {
        read_round(recorder, false);
        show_progress(recorder, STAGE_SAMPLING);
        if (recorder->options->command)
            runner_reap(&recorder->runner);
        bool exited = wait_a_round(recorder);
        if (stop_signals_read(recorder->signal_fd, &ending) || exited)
            return ending;
        if (duration > 0 && seconds_since(recorder->began) >= duration)
            return (struct ending){.signal = SIGTERM};
    }
}

static bool start(struct recorder *recorder, GError **error) {
    const struct recorder_options *options = recorder->options;
    if (!check_temporary_folder(error) || !prepare_this_process(recorder, error))
        return false;
    recorder->unsampled = unsampled_new();
    recorder->sampler =
        sampler_new(options->frequency, options->command ? START_AT_EXEC : START_AT_ONCE, error);
    if (!recorder->sampler)
        return false;
    recorder->recording = recording_new();
    recording_set_depth_limit(recorder->recording, (unsigned)kernel_setting("perf_event_max_stack",
                                                                            PERF_MAX_STACK_DEPTH));
    recorder->symbolizer =
        symbolizer_new(&(struct symbolizer_options){.live = true, .clock = SAMPLE_CLOCK_MONOTONIC});
    recorder->census = census_new(recorder->profile);
    return options->command ? start_command(recorder, error) : join_process(recorder, error);
}

bool record_profile(const struct recorder_options *options, struct profile *profile,
                    int *exit_status, GError **error) {
    __attribute__((cleanup(recorder_clear))) struct recorder recorder = {
        .options = options,
        .profile = profile,
        .signal_fd = -1,
        .process_fd = -1,
        .wakeups = g_array_new(FALSE, FALSE, sizeof(struct pollfd)),
    };
    unfinished = &recorder;
    if (!start(&recorder, error))
        return false;
    struct profile_info *info = profile_info(profile);
    info->start_unix_ns = (uint64_t)g_get_real_time() * NANOSECONDS_PER_MICROSECOND;
    recorder.began = g_get_monotonic_time();

    struct ending ending = sample_until_the_end(&recorder);
    sampler_stop(recorder.sampler);
    info->duration_ns =
        (uint64_t)(g_get_monotonic_time() - recorder.began) * NANOSECONDS_PER_MICROSECOND;
    read_round(&recorder, true);
    *exit_status =
        options->command ? runner_finish(&recorder.runner, ending, options->waiting, profile) : 0;

    show_progress(&recorder, STAGE_NAMING);
    sampler_describe(recorder.sampler, profile);
    if (!unsampled_describe(recorder.unsampled, profile) &&
        recording_totals(recorder.recording)->samples == 0)
        profile_note(profile, "nothing ran for long enough to be sampled; a sleeping or waiting "
                              "thread takes no samples");
    return recording_name_samples(recorder.recording, recorder.symbolizer, NULL, profile, error);
}
