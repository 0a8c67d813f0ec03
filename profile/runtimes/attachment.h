/* Acts on a running process from outside, in a thread of its own, and undoes that at the end. */
#pragma once

#include <stdatomic.h>

#include "base/process.h"
#include "profile/model/profile.h"
#include "profile/runtimes/launch.h"
#include "profile/runtimes/temporary_files.h"

struct launched_process;
struct runtime;

/* What a runtime's `attach` and `detach` are given. */
struct attachment {
    pid_t pid;
    const struct launch *launch; /* NULL with -p */
    bool was_running;            /* before the recording knew of it */
    atomic_bool ending;          /* the recording is over: `attach` must wait for nothing more */
    uint64_t began;
    uint64_t code_from; /* when the runtime came, or was found; the recorder may hear of it late */
    /* `attach` may read its arguments and environment. The rest is for `detach`. */
    const struct launched_process *process;
    struct java_attachment *java;

    /* For `attach` to fill in, if `detach` needs them. */
    struct process_identity identity;
    int folder; /* of the files that the process writes for us */

    const struct runtime *runtime;
    GThread *thread;
    atomic_bool returned;
    bool attached;
    GPtrArray *notes;
};

/* The process must outlive it. */
struct attachment *attachment_start(const struct runtime *runtime,
                                    const struct launched_process *process, bool was_running,
                                    uint64_t code_from);
/* Until `attach` has returned. */
void attachment_wait(struct attachment *attachment);
/* Once it has: gives the notes so far to the profile, and says why the process is unnamed. */
void attachment_describe(struct attachment *attachment, struct profile *profile);
/* Detaches, gives the notes to the profile, and frees it. */
void attachment_finish(struct attachment *attachment, struct temporary_files *files,
                       struct profile *profile);

/* For the summary. The hooks cannot use the profile, which is the main thread's. */
void attachment_note(struct attachment *attachment, const char *format, ...) G_GNUC_PRINTF(2, 3);
