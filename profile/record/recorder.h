/* One recording from start to end: a command or a running process in, a named profile out. */
#pragma once

#include <sys/types.h>

#include "profile/record/windowing.h"
#include "profile/sampling/targets.h"

enum recording_stage {
    STAGE_SAMPLING,
    STAGE_NAMING,
};

struct recorder_options {
    char **command; /* or NULL, with targets */
    struct targets targets;
    unsigned frequency;
    double duration_seconds; /* 0 for no limit */
    bool wall;
    bool leave_runtimes_alone;            /* --no-publish */
    char **published;                     /* --publish: names of runtimes; or NULL */
    const struct window_options *windows; /* or NULL, for one profile */
    /* Called many times a second; may be NULL. */
    void (*progress)(enum recording_stage stage, double seconds, uint64_t samples);
    /* Called once, if a command that was told to end takes long; may be NULL. */
    void (*waiting)(void);
};

/* Records until the process ends, the duration is over, or SIGINT, SIGTERM or SIGHUP comes. Those
 * stay blocked afterwards, so that another cannot lose the report. `*exit_status` is the command's
 * as a shell gives it; 0 for a running process, and for a command that died of the recording's end.
 * With windows, `profile` is NULL. */
bool record_profile(const struct recorder_options *options, struct profile *profile,
                    int *exit_status, GError **error);

/* For a program that must exit from within record_profile: ends the command, and removes the files
 * that its runtimes wrote for us. Does nothing at any other time. */
void abandon_recording(void);
