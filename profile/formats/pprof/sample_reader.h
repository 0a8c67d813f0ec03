/* Reads the labels and the stack of a file's samples. */
#pragma once

#include "profile/formats/pprof/tables.h"

struct sample_reader {
    struct pprof_tables *tables;
    GArray *numbers; /* of uint64_t, for any use between calls */
    /* The sample before. Most share many callers with it, which then need no lookup. */
    GArray *levels;
    const char *thread;
    struct process_labels labels;
    labels_id labels_id;
};

struct sample_reader sample_reader_new(struct pprof_tables *tables);
void sample_reader_clear(struct sample_reader *reader);

/* Returns the thread's name, or NULL. */
const char *pprof_read_labels(struct sample_reader *reader, struct wire message,
                              struct profile_sample *sample);

/* All but its time and weight. False if its stack is broken or too deep. */
bool pprof_read_sample(struct sample_reader *reader, struct wire message,
                       struct profile_sample *sample);
