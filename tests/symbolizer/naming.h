/* Tells a process table of a process, and judges what the symbolizer makes of its addresses. */
#pragma once

#include "profile/symbols/symbolizer.h"
#include "tests/support/unit.h"

typedef struct naming {
    struct process_table *processes;
    struct symbolizer *symbolizer;
    struct profile *profile;
} Naming;

struct naming *naming_new(struct recording_info recording);
void naming_free(struct naming *naming);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Naming, naming_free)

#define SAVED ((struct recording_info){0})
#define LIVE ((struct recording_info){.clock = recording_clock_live()})
#define ON_OTHER_CLOCK ((struct recording_info){.clock.kind = SAMPLE_CLOCK_OTHER})

/* Each is of a process with one thread. */
void apply_map(struct naming *naming, pid_t pid, uint64_t time, uint64_t start, const char *path);
void apply_fork(struct naming *naming, pid_t parent, pid_t child, uint64_t time);
void apply_event(struct naming *naming, enum task_event_type type, pid_t pid, uint64_t time);

/* Tells of all the executable mappings that a process has now. */
void map_process(struct naming *naming, pid_t pid, uint64_t time);

/* NULL if it is pending. */
const struct location *locate(struct naming *naming, pid_t pid, uint64_t time, uint64_t address);
const struct location *locate_kernel(struct naming *naming, uint64_t address);
enum frame_kind kind_of(const struct naming *naming, const struct frame *frame);

/* The frames' names from the outermost, joined by " > ". Valid until the next call. */
const char *spelled(const struct naming *naming, const struct location *location);

/* These take the variable `naming`. */
#define assert_location(found, names, expected_cause)        \
    do {                                                     \
        const struct location *answer = (found);             \
        assert_string_equal(spelled(naming, answer), names); \
        assert_int_equal(answer->cause, expected_cause);     \
    } while (0)

#define assert_named(found, names) assert_location(found, names, CAUSE_NONE)
#define assert_unknown(found, why) assert_location(found, UNKNOWN_FRAME_NAME, why)

/* cmocka's set-up and tear-down. The state is the path of an empty folder. */
int make_folder(void **state);
int remove_folder(void **state);
