/* What one journal, jitdump or perf map says of an address at a time. */
#pragma once

#include "profile/symbolizer/code_source.h"

struct question {
    struct session *session;
    struct recorded_process *process;
    uint64_t address;
    uint64_t time;
    /* Why no name has been found so far, and in which file. */
    enum doubt doubt;
    const char *file;
    uint64_t settled_journal; /* the id of one whose earlier versions have nothing to add */
};

/* Whether the source's stamps can be compared with the question's time. */
bool is_timed(const struct question *question, const struct code_source *source);
/* If not, why it may give an address several names. */
enum doubt untimed_doubt(const struct code_source *source);

/* Each returns NULL where another file may know more. `source` must be loaded. */
const struct location *ask_source(struct question *question, const struct code_source *source);
const struct location *ask_perf_map(struct question *question);
