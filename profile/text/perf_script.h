/* The text that `perf script` prints, sample by sample. */
#pragma once

#include <sys/types.h>

#include "profile/stacks/profile.h"

struct script_frame {
    uint64_t address;   /* as printed: in call chains, perf may give an offset into the file */
    const char *symbol; /* without "+0x1f"; NULL where perf had no name */
    const char *file;   /* NULL where perf had none */
    bool inlined;
};

/* What the layout leaves out is 0, or "". The strings last until the callback returns. */
struct script_sample {
    const char *thread;
    pid_t pid; /* the same as tid where the text has one number: ask perf for both */
    pid_t tid;
    uint64_t time_ns;
    uint64_t period;
    const char *event;                 /* such as "cpu-clock:u" */
    const struct script_frame *frames; /* innermost first */
    size_t depth;
};

struct script_consumer {
    void (*take)(struct script_consumer *self, const struct script_sample *sample);
};

/* The frame as perf named it, with the kind that its file, address and name suggest. */
frame_id script_frame_intern(struct profile *profile, const struct script_frame *frame);
