/* What the parts of the perf.data reader share. */
#pragma once

#include "perfmap/base/cursor.h"
#include "profile/formats/perf_data/deferred_chains.h"
#include "profile/formats/perf_data/record_stream.h"
#include "profile/sampling/recording.h"

#define PERF_FILE_MAX_EVENTS 4096
#define PERF_FILE_MAX_SECTION ((uint64_t)64 << 20)

struct perf_file_event {
    struct perf_event_attr attr;
    char *name;
    uint32_t index;
    uint64_t samples;
};

typedef struct perf_file {
    struct perf_input *input;
    const char *name;
    uint64_t data_start;
    uint64_t data_end;
    GPtrArray *events;           /* struct perf_file_event */
    GHashTable *event_by_id;     /* the same, by each id that the kernel gave it */
    struct recording *recording; /* all but the samples themselves */
    struct deferred_chains *deferred_chains;
    GHashTable *build_ids; /* by path, for the mappings that carry none themselves */
    char *damage;          /* the first thing found wrong, with its place; or NULL */

    /* The rest is 0 unless the file says. */
    char **arguments; /* perf's own; or NULL */
    char *kernel_symbol;
    uint64_t kernel_symbol_address;
    struct build_id kernel_build_id;
    bool has_wall_clock;
    uint64_t wall_clock_read; /* when perf compared the clocks, on its own */
    uint64_t wall_clock_lead; /* added to a record's time, gives nanoseconds since 1970 */
    bool in_several_files;
} PerfFile;

/* Takes the input over. */
struct perf_file *perf_file_new(struct perf_input *input, const char *name);
void perf_file_free(struct perf_file *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfFile, perf_file_free)

void perf_file_damaged(struct perf_file *file, uint64_t place, const char *problem);
/* Likewise, in one of the several files. */
void perf_file_damaged_in(struct perf_file *file, const char *name, uint64_t place,
                          const char *problem);

/* Counts a sample for its event, and keeps any other record. */
void perf_file_add(struct perf_file *file, struct perf_file_event *event,
                   const struct record *record);

/* perf_header.c: reads all that lies outside the records. */
bool perf_file_read_header(struct perf_file *file, GError **error);
/* The pipe form has the same in records of perf's own. False if this one is malformed. */
bool perf_file_take_tool_record(struct perf_file *file, const uint8_t *bytes);

/* perf_records.c. Keeps all but the samples, which it only counts. Stops at damage. */
bool perf_file_read_records(struct perf_file *file, GError **error);
/* Then reads the file again for the samples, in its order. Each lasts until the call returns. */
typedef void sample_visitor(const struct sample *sample, void *context);
bool perf_file_visit_samples(struct perf_file *file, sample_visitor *visit, void *context,
                             GError **error);
