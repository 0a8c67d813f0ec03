/* A profile in memory, shaped like pprof's: samples refer to stacks, stacks to locations, and
 * locations to functions. All but the samples are interned. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "profile/model/code_version.h"
#include "profile/model/location.h"
#include "profile/model/stack_table.h"

enum weight_unit {
    WEIGHT_SAMPLES,     /* a weight is a count of samples */
    WEIGHT_NANOSECONDS, /* it is one sample's period, for cpu-clock and task-clock */
    WEIGHT_EVENTS,      /* likewise, for cycles and other counters */
};

/* From a time up to another, which is not in it. */
struct interval {
    uint64_t from, to;
};

/* Whoever fills the profile sets what it knows. The profile g_frees the strings. */
struct profile_info {
    char *title; /* the command, or the input's name */
    char *event; /* such as "cpu-clock" */
    char *host;  /* the name of the machine that was sampled */
    enum weight_unit unit;
    uint64_t sample_ns; /* with WEIGHT_SAMPLES: the processor time that each stands for */
    uint64_t lost_samples;
    uint64_t start_unix_ns;
    uint64_t start_time; /* that moment on the recording's clock */
    uint64_t duration_ns;
    unsigned thinning;   /* above 1, a sample stands for up to this many */
    bool has_times;      /* its samples do */
    bool is_windowed;    /* by `record --every`, so it has times of day, and keeps no code */
    bool wall;           /* weights are elapsed time, so waiting counts too */
    char **source_path;  /* the user's folders of source files; not owned, and may be NULL */
    bool without_source; /* reports quote none */
    bool kinds_marked;   /* folded stacks say _[k], _[j] and _[i] */
    bool kinds_guessed;  /* from the names in folded stacks */
    bool stacks_unwound; /* by us, so that each is either whole or incomplete */
    bool sampled_live;   /* by `record`, and not read from another tool's file */
};

/* What a sample's process was called and where it ran. A pid does not tell that, since a long
 * recording sees each pid many times. Each may be NULL. */
struct process_labels {
    const char *name;
    const char *unit;      /* of systemd, such as "nginx.service" */
    const char *container; /* the first 12 digits of its id, or its name */
};
typedef uint32_t labels_id; /* 0 has none */

/* What the input does not say is 0. */
struct profile_sample {
    uint64_t time; /* on the recording's clock */
    double weight; /* exact up to 2^53; folded stacks may have fractions */
    stack_id stack;
    pid_t pid;
    pid_t tid;
    labels_id labels;
    uint8_t unnamed_function; /* an enum cause, if some interpreted frame's function is unknown */
    bool is_incomplete;       /* its stack hangs under INCOMPLETE_FRAME_NAME */
    bool is_waiting;          /* the thread was on no processor, from `time` for `weight` ns */
};

/* The process that named a source file, where that shares our root folder. */
struct source_origin {
    uid_t user;        /* -1 if unknown */
    int64_t loaded_by; /* when it started, in microseconds since 1970; or 0 */
    bool is_live;      /* we saw it run; a saved recording may be anybody's, from any machine */
    bool is_stored;    /* the name is from a pprof file, whose author could write any */
    uint64_t digest;   /* of the text when that file was written; or 0 */
};

struct profile_totals {
    double weight;
    double samples;
    double unnamed;   /* samples whose innermost frame, or an interpreted function, is unnamed */
    double ambiguous; /* whose innermost frame is ambiguous */
    double incomplete;
    /* The weights of those three, since a wait's sample can stand for any time. */
    double unnamed_weight, ambiguous_weight, incomplete_weight;
};

/* Set `info` directly, and change the rest through the functions below. */
typedef struct profile {
    struct profile_info info;
    struct profile_totals totals;
    GPtrArray *notes;     /* of char */
    GArray *gaps;         /* of struct interval, on the recording's clock: it was not recorded */
    struct profile *base; /* where the input was a comparison, its other side; owned */

    GArray *samples;           /* of struct profile_sample, in no order */
    struct stack_table stacks; /* of locations; a root is the thread, where that is known */
    GPtrArray *locations;
    GArray *functions;
    GArray *versions;           /* of struct code_version: a version_id less one is the index */
    GPtrArray *labels;          /* of struct process_labels, by id */
    GHashTable *process_names;  /* by pid; the names are among `strings` */
    GHashTable *source_origins; /* by a frame's file */

    GStringChunk *strings;
    GHashTable *location_ids;
    GHashTable *labels_ids;
    GHashTable *function_ids[FRAME_KINDS];
} Profile;

struct profile *profile_new(void);
void profile_free(struct profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* Takes any bytes, and copies them: control characters and invalid UTF-8 become \xNN. */
function_id profile_add_function(struct profile *profile, const char *name, enum frame_kind kind);

/* Does nothing if another function of its kind has that name, which must be printable. */
void profile_rename_function(struct profile *profile, function_id id, const char *name);

/* A copy that lives as long as the profile. Equal strings give one pointer, and NULL gives NULL. */
const char *profile_add_string(struct profile *profile, const char *text);

/* Copies the location and its frames. Their strings must come from profile_add_string. */
location_id profile_add_location(struct profile *profile, const struct location *location);
/* A location of which only the function is known. */
location_id profile_add_named(struct profile *profile, const char *name, enum frame_kind kind);

/* The latest name counts. Does nothing for NULL or "". */
void profile_name_process(struct profile *profile, pid_t pid, const char *name);

/* Takes any bytes, as profile_add_function does. "" counts as NULL. */
labels_id profile_add_labels(struct profile *profile, struct process_labels labels);
/* Without a name of its own, a sample has that of its pid. */
struct process_labels profile_labels(const struct profile *profile,
                                     const struct profile_sample *sample);

/* Builds a stack, from EMPTY_STACK inwards. */
stack_id profile_push(struct profile *profile, stack_id caller, location_id location);

/* Set the unit first. */
void profile_add_sample(struct profile *profile, struct profile_sample sample);

/* For reports that are to be shared: they get no source text and no instructions. */
void profile_drop_code(struct profile *profile);

/* Keeps functions, lines and tiers, but no address, compilation or code. The same stack is then
 * the same in every process and after every recompilation. Ids of locations and stacks change. */
void profile_drop_addresses(struct profile *profile);

/* A line for the closing summary and the page: what is wrong, and what to do. A repeated note is
 * kept once. */
void profile_note(struct profile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* What the notes of one cause share, whatever their figures and places; for g_free. */
char *kind_of_note(const char *note);

static inline const struct function *profile_function(const struct profile *profile,
                                                      function_id function) {
    return &g_array_index(profile->functions, struct function, function);
}

static inline const struct location *profile_location(const struct profile *profile,
                                                      location_id location) {
    return profile->locations->pdata[location];
}

static inline struct code_version *profile_version(const struct profile *profile,
                                                   version_id version) {
    return &g_array_index(profile->versions, struct code_version, version - 1);
}

struct weighed_version {
    version_id id;
    double weight;
};

/* The versions in which samples end, the heaviest first. */
GArray *profile_hottest_versions(const struct profile *profile);

/* A stack's innermost location. */
static inline const struct location *profile_top(const struct profile *profile, stack_id stack) {
    return profile_location(profile, stack_table_at(&profile->stacks, stack)->top);
}

static inline const struct profile_sample *profile_sample(const struct profile *profile,
                                                          guint index) {
    return &g_array_index(profile->samples, struct profile_sample, index);
}

/* One row of folded stacks or of bpftrace stands for many samples. */
static inline double profile_sample_count(const struct profile *profile,
                                          const struct profile_sample *sample) {
    return profile->info.unit == WEIGHT_SAMPLES ? sample->weight : 1;
}

/* What turns weights into nanoseconds; 1 if they are that already, or stand for no known time. */
static inline double profile_time_scale(const struct profile *profile) {
    return profile->info.unit == WEIGHT_SAMPLES ? (double)MAX(profile->info.sample_ns, 1) : 1;
}
