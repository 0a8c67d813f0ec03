/* The fields of pprof's profile.proto that we use. Those from 100 on are ours, and other readers
 * skip them. Texts are indexes into the string table. */
#pragma once

#include <stdint.h>

enum pprof_field {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING_TABLE = 6,
    PROFILE_DROP_FRAMES = 7,
    PROFILE_KEEP_FRAMES = 8,
    PROFILE_TIME_NANOS = 9,
    PROFILE_DURATION_NANOS = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_SAMPLE_TYPE = 14,
    PROFILE_DOC_URL = 15,
    PROFILE_RECORDING = 100,
    PROFILE_PROCESS = 101,
    PROFILE_VERSION = 102,
    PROFILE_BASE_RECORDING = 103,
    PROFILE_BASE_PROCESS = 104,
    PROFILE_GAP = 105,

    VALUE_TYPE_TYPE = 1,
    VALUE_TYPE_UNIT = 2,

    SAMPLE_LOCATION_ID = 1,
    SAMPLE_VALUE = 2,
    SAMPLE_LABEL = 3,
    /* For each sample that it sums: the time since the one before or the start, weight_to_bits. */
    SAMPLE_PARTS = 100,
    SAMPLE_UNNAMED_FUNCTION = 101,

    LABEL_KEY = 1,
    LABEL_STR = 2,
    LABEL_NUM = 3,

    ENTRY_ID = 1, /* of a mapping, a location, a function or a version */

    MAPPING_FILENAME = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_FILENAMES = 8,
    MAPPING_HAS_LINE_NUMBERS = 9,
    MAPPING_HAS_INLINE_FRAMES = 10,

    LOCATION_MAPPING_ID = 2,
    LOCATION_ADDRESS = 3,
    LOCATION_LINE = 4,
    LOCATION_MODULE = 100,
    LOCATION_TIER = 101,
    LOCATION_CAUSE = 102,
    LOCATION_VERSION_ID = 103,

    LINE_FUNCTION_ID = 1,
    LINE_LINE = 2,

    FUNCTION_NAME = 2,
    FUNCTION_SYSTEM_NAME = 3,
    FUNCTION_FILENAME = 4,
    FUNCTION_KIND = 100,          /* frame_kind_name */
    FUNCTION_SOURCE_DIGEST = 101, /* the first 8 bytes of the SHA-256 of its file, little-endian */

    RECORDING_TITLE = 1,
    RECORDING_EVENT = 2,
    RECORDING_UNIT = 3,
    RECORDING_SAMPLE_NS = 4,
    RECORDING_LOST_SAMPLES = 5,
    RECORDING_START = 6,
    RECORDING_HAS_TIMES = 7,
    RECORDING_WALL = 8,
    RECORDING_STACKS_UNWOUND = 9,
    RECORDING_SAMPLED_LIVE = 10,
    RECORDING_DURATION = 11,
    RECORDING_HOST = 12,
    RECORDING_IS_WINDOWED = 13,

    GAP_FROM = 1, /* on the recording's clock */
    GAP_TO = 2,

    PROCESS_PID = 1,
    PROCESS_NAME = 2,

    VERSION_FUNCTION_ID = 2,
    VERSION_PID = 3,
    VERSION_TIER = 4,
    VERSION_IS_OSR = 5,
    VERSION_ADDRESS = 6,
    VERSION_SIZE = 7,
    VERSION_SINCE = 8, /* on the recording's clock, as is the next; both may be left out */
    VERSION_UNTIL = 9,
/* Each processor has its own field, so that no other's instructions are listed as ours. */
#if defined(__x86_64__)
    VERSION_CODE = 10,
#else
    VERSION_CODE = 11,
#endif
};

#define LABEL_BASE "pprof::base"
#define LABEL_THREAD "thread"
#define LABEL_PID "pid"
#define LABEL_TID "tid"
#define LABEL_PROCESS "process"
#define LABEL_UNIT "unit"
#define LABEL_CONTAINER "container"
#define LABEL_HOST "host"
#define LABEL_STATE "state"
#define STATE_WAITING "waiting"

/* Values are integers, so fractions of samples are in this unit. */
#define UNIT_MILLIONTHS "millionths"

union stored_weight {
    double weight;
    uint64_t bits;
};

/* Exact, and a short varint for a round number, whose low bytes are 0. */
static inline uint64_t weight_to_bits(double weight) {
    return __builtin_bswap64((union stored_weight){weight}.bits);
}

static inline double weight_from_bits(uint64_t bits) {
    return (union stored_weight){.bits = __builtin_bswap64(bits)}.weight;
}
