/* Acts on a running process from outside, in a thread of its own, and undoes that at the end. */
#pragma once

#include <stdatomic.h>

#include "profile/model/profile.h"
#include "profile/runtimes/launch.h"
#include "profile/runtimes/temporary_files.h"

struct runtime;

/* What a runtime's `attach` and `detach` are given. */
struct attachment {
    pid_t pid;
    const struct launch *launch; /* NULL with -p */
    bool was_running;            /* before the recording began, which then waits for `attach` */
    atomic_bool ending;          /* the recording is over: `attach` must wait for nothing more */

    const struct runtime *runtime;
    GThread *thread;
    bool attached;
    GPtrArray *notes;
};

struct attachment *attachment_start(const struct runtime *runtime, pid_t pid,
                                    const struct launch *launch, bool was_running);
/* Until `attach` has returned. */
void attachment_wait(struct attachment *attachment);
/* Detaches, gives the notes to the profile, and frees it. */
void attachment_finish(struct attachment *attachment, struct temporary_files *files,
                       struct profile *profile);

/* For the summary. The hooks cannot use the profile, which is the main thread's. */
void attachment_note(struct attachment *attachment, const char *format, ...) G_GNUC_PRINTF(2, 3);
