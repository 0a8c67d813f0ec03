#include "profile/record/recorder.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/proc_files.h"
#include "base/process.h"
#include "profile/model/timeline.h"
#include "profile/record/runner.h"
#include "profile/sampling/refusal.h"
#include "profile/session.h"

enum wakeup {
    WAKEUP_SIGNAL,
    WAKEUP_EXIT,
    WAKEUPS,
};

struct recorder {
    const struct recorder_options *options;
    struct profile *profile; /* with windows, the open one */
    struct windowing *windowing;
    struct session *session;
    struct launch *launch;
    struct runner runner;
    struct pollfd wakeups[WAKEUPS];
    uint64_t began;
};

static struct recorder *unfinished;

void abandon_recording(void) {
    struct recorder *recorder = g_steal_pointer(&unfinished);
    if (!recorder)
        return;
    runner_abandon(&recorder->runner);
    if (recorder->launch)
        recorder->launch->outlived = runner_reap(&recorder->runner);
    if (recorder->session)
        session_remove_files(recorder->session);
}

static void recorder_clear(struct recorder *recorder) {
    abandon_recording();
    g_clear_pointer(&recorder->session, session_free);
    g_clear_pointer(&recorder->windowing, windowing_free);
    g_clear_pointer(&recorder->launch, launch_free);
    for (enum wakeup wakeup = 0; wakeup < WAKEUPS; wakeup++)
        close_if_open(recorder->wakeups[wakeup].fd);
}

static bool prepare_this_process(struct recorder *recorder, GError **error) {
    struct runner *runner = &recorder->runner;
    bool runs_command = recorder->options->command != NULL;
    runner->descriptors = raise_descriptor_limit();
    runner->signal_fd = stop_signals_open(runs_command, &runner->signal_mask);
    if (runner->signal_fd < 0)
        return explain_refusal(errno, 0, error);
    recorder->wakeups[WAKEUP_SIGNAL].fd = runner->signal_fd;
    return !runs_command || runner_prepare(runner, error);
}

static bool watch_for_exit(struct recorder *recorder, pid_t pid, GError **error) {
    recorder->wakeups[WAKEUP_EXIT].fd = process_open_pidfd(pid, error);
    return recorder->wakeups[WAKEUP_EXIT].fd >= 0;
}

static bool start_command(struct recorder *recorder, GError **error) {
    struct launch *launch = recorder->launch =
        launch_new(recorder->options->command, recorder->options->published);
    recorder->profile->info.title = g_strjoinv(" ", launch->as_typed);
    if (!recorder->options->leave_runtimes_alone)
        session_prepare_launch(recorder->session, launch);
    struct runner *runner = &recorder->runner;
    if (!runner_start(runner, launch->arguments, launch->environment, error))
        return false;
    launch->pid = runner->pid;
    return watch_for_exit(recorder, runner->pid, error) &&
           session_add_child(recorder->session, runner->pid, error) &&
           runner_release(runner, launch->arguments[0], error);
}

static bool start(struct recorder *recorder, GError **error) {
    const struct recorder_options *options = recorder->options;
    if (!prepare_this_process(recorder, error))
        return false;
    if (options->windows) {
        if (!(recorder->windowing = windowing_new(options->windows, error)))
            return false;
        recorder->profile = windowing_profile(recorder->windowing);
    }
    struct sampling_options sampling = {options->frequency, start_for(&options->targets),
                                        options->wall};
    recorder->session = session_start(sampling, recorder->profile, error);
    if (!recorder->session)
        return false;
    return options->command
               ? start_command(recorder, error)
               : session_add_targets(recorder->session, &options->targets,
                                     !options->leave_runtimes_alone, options->published, error);
}

static double seconds_so_far(const struct recorder *recorder) {
    return (double)(clock_now_ns() - recorder->began) / NS_PER_SECOND;
}

static void show_progress(const struct recorder *recorder, enum recording_stage stage) {
    if (recorder->options->progress)
        recorder->options->progress(stage, seconds_so_far(recorder),
                                    session_sample_count(recorder->session));
}

static struct ending sample_until_the_end(struct recorder *recorder) {
    double duration = recorder->options->duration_seconds;
    recorder->began = clock_now_ns();
    for (struct ending ending = {0};;) {
        int until_window = G_MAXINT;
        if (recorder->windowing) {
            until_window = windowing_poll(recorder->windowing, recorder->session);
            recorder->profile = windowing_profile(recorder->windowing);
        }
        int timeout = session_poll(recorder->session);
        timeout = MIN(timeout, until_window);
        show_progress(recorder, STAGE_SAMPLING);
        if (recorder->options->command)
            runner_reap(&recorder->runner);
        bool exited =
            poll(recorder->wakeups, WAKEUPS, timeout) > 0 && recorder->wakeups[WAKEUP_EXIT].revents;
        if (stop_signals_read(recorder->wakeups[WAKEUP_SIGNAL].fd, &ending) || exited ||
            session_targets_ended(recorder->session))
            return ending;
        if (duration > 0 && seconds_so_far(recorder) >= duration)
            return (struct ending){.signal = SIGTERM};
    }
}

bool record_profile(const struct recorder_options *options, struct profile *profile,
                    int *exit_status, GError **error) {
    __attribute__((cleanup(recorder_clear))) struct recorder recorder = {
        .options = options,
        .profile = profile,
        .wakeups = {{.fd = -1, .events = POLLIN}, {.fd = -1, .events = POLLIN}},
    };
    unfinished = &recorder;
    if (!start(&recorder, error))
        return false;
    if (recorder.windowing)
        windowing_begin(recorder.windowing, options->command);
    struct ending ending = sample_until_the_end(&recorder);
    session_stop(recorder.session);
    *exit_status = options->command
                       ? runner_finish(&recorder.runner, ending, options->waiting, recorder.profile)
                       : 0;
    show_progress(&recorder, STAGE_NAMING);
    return recorder.windowing ? windowing_finish(recorder.windowing, recorder.session, error)
                              : session_flush(recorder.session, TIME_NEVER, NULL, error);
}
