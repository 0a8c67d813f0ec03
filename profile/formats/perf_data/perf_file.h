/* What the parts of the perf.data reader share. */
#pragma once

#include <stdio.h>

#include "perfmap/base/cursor.h"
#include "profile/sampling/recording.h"

#define PERF_FILE_MAX_EVENTS 4096
#define PERF_FILE_MAX_SECTION ((uint64_t)64 << 20)

/* Records that perf itself adds to the kernel's. */
enum perf_tool_record {
    TOOL_RECORD_ATTR = 64,
    TOOL_RECORD_TRACING_DATA = 66,
    TOOL_RECORD_BUILD_ID = 67,
    TOOL_RECORD_AUXTRACE = 71,
    TOOL_RECORD_EVENT_UPDATE = 78,
    TOOL_RECORD_FEATURE = 80,
    TOOL_RECORD_COMPRESSED = 81,
    TOOL_RECORD_COMPRESSED2 = 83,
    TOOL_RECORD_LIMIT = 128, /* far above any that perf has: a type past it is damage */
};

struct perf_file_event {
    struct perf_event_attr attr;
    char *name;
    uint32_t index;
    uint64_t samples;
};

typedef struct perf_file {
    int fd;
    const char *name;
    uint64_t size;
    uint64_t data_start;
    uint64_t data_end;
    GPtrArray *events;       /* struct perf_file_event */
    GHashTable *event_by_id; /* the same, by each id that the kernel gave it */
    struct recording *recording;
    GHashTable *build_ids; /* by path, for the mappings that carry none themselves */
    char *damage;          /* the first thing found wrong, with its place; or NULL */

    /* The rest is 0 unless the file says. */
    char *command;
    char *kernel_symbol;
    uint64_t kernel_symbol_address;
    struct build_id kernel_build_id;
    bool has_wall_clock;
    uint64_t wall_clock_read; /* when perf compared the clocks, on its own */
    uint64_t wall_clock_lead; /* added to a record's time, gives nanoseconds since 1970 */
    bool in_several_files;
} PerfFile;

struct perf_file *perf_file_new(int fd, const char *name);
void perf_file_free(struct perf_file *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfFile, perf_file_free)

void perf_file_damaged(struct perf_file *file, uint64_t place, const char *problem);

/* Counts the record for its event, and passes it to the recording. */
bool perf_file_add(struct perf_file *file, const struct record *record, GError **error);

/* perf_header.c: reads all that lies outside the records. */
bool perf_file_read_header(struct perf_file *file, GError **error);
/* The pipe form has the same in records of perf's own. False if this one is malformed. */
bool perf_file_take_tool_record(struct perf_file *file, const uint8_t *bytes);

/* perf_records.c. Stops at damage. Stops too at what only perf decodes, and then sets `*foreign` to
 * a phrase for that. */
bool perf_file_read_records(struct perf_file *file, const char **foreign, GError **error);

/* through_perf.c: takes the records from the installed `perf script` instead. */
bool perf_file_read_through_perf(struct perf_file *file, const char *foreign, GError **error);
/* Its parser, for the text of that command. */
bool perf_file_read_script(struct perf_file *file, FILE *text, GError **error);
