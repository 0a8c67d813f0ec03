/* Tells a symbolizer of a process, and judges its answers. */
#pragma once

#include "profile/symbolizer/symbolizer.h"
#include "tests/support/unit.h"

/* Tells of all the executable mappings that a process has now. */
void map_process(struct symbolizer *symbolizer, pid_t pid, uint64_t time);

/* The frames' names from the outermost, joined by " > ". Valid until the next call. */
const char *spelled(const struct location *location);

#define assert_location(found, names, expected_doubt)    \
    do {                                                 \
        const struct location *answer = (found);         \
        assert_string_equal(spelled(answer), names);     \
        assert_int_equal(answer->doubt, expected_doubt); \
    } while (0)

#define assert_named(found, names) assert_location(found, names, DOUBT_NONE)
#define assert_unknown(found, why) assert_location(found, UNKNOWN_FRAME_NAME, why)

/* cmocka's set-up and tear-down. The state is the path of an empty folder. */
int make_folder(void **state);
int remove_folder(void **state);
