/* A live recording: start, poll, flush a window, stop. It knows nothing of signals, of a terminal
 * or of how a command is run. */
#pragma once

#include "profile/model/profile.h"
#include "profile/runtimes/launch.h"
#include "profile/sampling/sampler.h"

typedef struct session Session;

/* Samples and notes go to `profile` until the first flush. NULL if sampling is not allowed. */
struct session *session_start(struct sampling_options options, struct profile *profile,
                              GError **error);
/* Also removes the files that runtimes wrote only for us. */
void session_free(struct session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_free)

/* That removal alone, for a program that must exit in the middle of any other call. */
void session_remove_files(struct session *session);

/* Each makes runtimes publish their code: those that a command will start, or those that a process
 * and its descendants run. The launch must outlive the session. */
void session_prepare_launch(struct session *session, struct launch *launch);
void session_prepare_process(struct session *session, pid_t pid);

/* What to sample, with all that it starts: a child that has yet to exec, with START_AT_EXEC; or a
 * running process and its descendants, with START_AT_ONCE. */
bool session_add_child(struct session *session, pid_t pid, GError **error);
bool session_add_process(struct session *session, pid_t pid, GError **error);

/* Takes in what has happened, and names the samples that are due. Returns how many milliseconds may
 * pass before the next call. */
int session_poll(struct session *session);

uint64_t session_sample_count(const struct session *session);

/* Takes no more samples. */
void session_stop(struct session *session);

/* Ends a window: completes the profile with all samples up to the time, and sends later ones to
 * `next`. While sampling goes on, a time NAMING_DELAY_NS ago gets the surest names. After a stop,
 * TIME_NEVER and NULL end the session. */
bool session_flush(struct session *session, uint64_t until, struct profile *next, GError **error);
