/* Splits a part of a perf.data into records, and unpacks those that `perf record -z` compressed. */
#pragma once

#include "profile/formats/perf_data/perf_input.h"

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

/* Of a sample that is larger, a stream that skims reads only the fields up to the period. */
#define SKIMMED_ABOVE 4096
#define SKIMMED_FIELDS                                                              \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
     PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |  \
     PERF_SAMPLE_PERIOD)

typedef struct record_stream RecordStream;

struct record_stream *record_stream_new(struct perf_input *input, uint64_t start, uint64_t end,
                                        bool skims);
void record_stream_free(struct record_stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordStream, record_stream_free)

/* A whole record, header first, which lasts until the next call. NULL at the end, where `*problem`
 * is set if that is for damage. */
const uint8_t *record_stream_next(struct record_stream *stream, const char **problem);

/* Where the last record, or the compressed one around it, begins in the file. */
uint64_t record_stream_place(const struct record_stream *stream);
