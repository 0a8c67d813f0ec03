/* A live recording: start, poll, flush a window, stop. It knows nothing of signals, of a terminal
 * or of how a command is run. */
#pragma once

#include "profile/model/profile.h"
#include "profile/runtimes/launch.h"
#include "profile/sampling/sampler.h"
#include "profile/sampling/targets.h"

typedef struct session Session;

/* For the sampling options. */
static inline enum sampling_start start_for(const struct targets *targets) {
    if (targets->kind == TARGET_NONE)
        return START_AT_EXEC;
    return targets->kind == TARGET_PROCESSES ? START_AT_ONCE : START_ON_PROCESSORS;
}

/* Samples and notes go to `profile` until the first flush. NULL if sampling is not allowed. */
struct session *session_start(struct sampling_options options, struct profile *profile,
                              GError **error);
/* Also removes the files that runtimes wrote only for us. */
void session_free(struct session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)

/* That removal alone, for a program that must exit in the middle of any other call. */
void session_remove_files(struct session *session);

/* Makes the runtimes that a command will start publish their code. The launch must outlive the
 * session. */
void session_prepare_launch(struct session *session, struct launch *launch);
/* Samples a child that has yet to exec, with all that it starts. */
bool session_add_child(struct session *session, pid_t pid, GError **error);

/* In place of those two: samples what already runs, and gives the profile its title. With
 * `publishes`, runtimes are made to publish; of the whole machine's, only those named in
 * `published`, which may be NULL. The targets must outlive the session. */
bool session_add_targets(struct session *session, const struct targets *targets, bool publishes,
                         char **published, GError **error);
/* Whether all given processes have exited. */
bool session_targets_ended(const struct session *session);

/* Takes in what has happened, and names the samples that are due. Returns how many milliseconds may
 * pass before the next call. */
int session_poll(struct session *session);

uint64_t session_sample_count(const struct session *session);

/* Takes no more samples, and gives runtimes the time to publish the names of the last. */
void session_stop(struct session *session);

/* Ends a window: completes the profile with all samples up to the time, and sends later ones to
 * `next`. While sampling goes on, a time NAMING_DELAY_NS ago gets the surest names. After a stop,
 * TIME_NEVER and NULL end the session. */
bool session_flush(struct session *session, uint64_t until, struct profile *next, GError **error);
