/*
 * What the agent shares with a client that traces Java methods.
 *
 * The client listens on a socket, and names it in the agent's option `methods`. The agent connects,
 * reads a request, rewrites the classes, and replies with two descriptors: the table, which all
 * tracers share, and this tracer's log. When the client shuts the socket or dies, the agent
 * restores the classes, and then closes its end.
 */
#pragma once

#include <stdint.h>

enum {
    METHOD_PROTOCOL_VERSION = 1,
    METHOD_TRACERS_MAX = 16,
    METHODS_PER_TRACER = 4096,
    /* A method keeps its slot for as long as the JVM runs, and so may an old frame of it. */
    METHOD_SLOTS = 32768,
    METHOD_PATTERNS_SIZE = 128 << 10,
    POINT_ARGUMENTS = 8,
    POINT_STRING_SIZE = 1024, /* in UTF-8, with the NUL */
};

enum method_mode {
    METHODS_LIST, /* changes no class */
    METHODS_COUNT,
    METHODS_TIME,
    METHODS_PROBE, /* outlasts the client */
};

/* The symbols of a method's attach points are these, followed by its name. */
#define POINT_ENTRY_GROUP "entry"
#define POINT_EXIT_GROUP "exit"

struct method_request {
    uint32_t version;
    enum method_mode mode;
    uint64_t slow_ns;                    /* 0 for no stacks */
    char patterns[METHOD_PATTERNS_SIZE]; /* each with its NUL, up to an empty one */
};

enum method_outcome {
    OUTCOME_STARTED, /* the descriptors come with it */
    OUTCOME_OTHER_VERSION,
    OUTCOME_NO_RESOURCES,
    OUTCOME_NO_HELPERS,
    OUTCOME_TOO_MANY_METHODS,
};

struct method_reply {
    enum method_outcome outcome;
    uint32_t tracer; /* indexes slow_calls_missed */
};

/* A thread's id picks a stripe, so that threads seldom share a cache line. The first thread to come
 * owns it, and adds without atomics. Later ones use its twin among the shared stripes. */
enum {
    OWNED_STRIPES = 32,
    STRIPES = 2 * OWNED_STRIPES,
    TIME_BUCKETS = 63,
    BLOCK_SLOTS = 64,
    TIME_BLOCKS = METHOD_SLOTS / BLOCK_SLOTS,
};

struct method_times {
    uint64_t buckets[TIME_BUCKETS]; /* N holds 2^N up to 2^(N+1) nanoseconds */
    uint64_t total_ns;
};

/* The times of some slots. The JVM maps only the blocks that it needs. */
struct time_block {
    struct method_times times[STRIPES][BLOCK_SLOTS];
};

/* Mostly holes. Its figures only grow while there is a tracer. */
struct method_table {
    int64_t owners[OWNED_STRIPES];
    uint64_t slow_calls_missed[METHOD_TRACERS_MAX];
    uint64_t unused[8192 - OWNED_STRIPES - METHOD_TRACERS_MAX]; /* fills the largest page */
    uint64_t counts[STRIPES][METHOD_SLOTS];
    struct time_block blocks[];
};

#define METHOD_TABLE_SIZE (sizeof(struct method_table) + TIME_BLOCKS * sizeof(struct time_block))

struct method_totals {
    uint64_t count;
    struct method_times times;
};

/* `block` is the slot's, or NULL for no times. */
static inline struct method_totals method_table_sum(const struct method_table *table,
                                                    const struct time_block *block, int32_t slot) {
    struct method_totals sum = {0};
    for (int stripe = 0; stripe < STRIPES; stripe++) {
        uint64_t count = __atomic_load_n(&table->counts[stripe][slot], __ATOMIC_RELAXED);
        sum.count += count;
        /* Even reading a hole would take memory. */
        if (!block || !count)
            continue;
        const struct method_times *times = &block->times[stripe][slot % BLOCK_SLOTS];
        for (int i = 0; i < TIME_BUCKETS; i++)
            sum.times.buckets[i] += __atomic_load_n(&times->buckets[i], __ATOMIC_RELAXED);
        sum.times.total_ns += __atomic_load_n(&times->total_ns, __ATOMIC_RELAXED);
    }
    return sum;
}

/* The log is a series of records, each followed by its text: strings with their NULs. */
enum method_record_kind {
    RECORD_MATCHED,   /* the method with its parameters' packages, and as reports spell it */
    RECORD_REFUSED,   /* the same, and the reason */
    RECORD_SLOW_CALL, /* the method, the thread, and each frame from the innermost */
    RECORD_PROBLEM,   /* a sentence about the whole trace */
};

struct method_record {
    enum method_record_kind kind;
    uint32_t text_size;
    int32_t slot; /* negative if it is only listed */
    uint64_t duration_ns;
    struct method_totals before; /* what other tracers had counted */
};
