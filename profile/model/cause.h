/* Why an address has no name, or more than one. */
#pragma once

#include <stdbool.h>

/* Up to CAUSE_NOT_IN_PUBLISHED, each tells more than the one before it. */
enum cause {
    CAUSE_NONE,
    CAUSE_NOT_MAPPED,
    CAUSE_NOTHING_PUBLISHED,
    CAUSE_NOT_IN_PUBLISHED,
    CAUSE_STALE_MAP,
    CAUSE_PUBLISHED_UNREADABLE,
    CAUSE_PUBLISHED_DAMAGED,
    CAUSE_PUBLISHING_STOPPED,
    CAUSE_HISTORY_DROPPED,
    CAUSE_TOO_MANY_FILES,
    CAUSE_FILE_MISSING,
    CAUSE_FILE_CHANGED,
    CAUSE_NO_SYMBOL,
    CAUSE_KERNEL_HIDDEN,
    CAUSE_KERNEL_CHANGED,
    CAUSE_MAP_CONFLICT,
    CAUSE_OTHER_CLOCK,
    CAUSE_CLOCK_OFFSET,
    CAUSE_DUMP_CUT_SHORT,
    CAUSE_FORKED_EARLIER,
    CAUSE_NO_FUNCTION,
    CAUSE_FUNCTION_NOT_READ,
    CAUSE_MEMORY_FORBIDDEN,
    CAUSE_NOT_REGISTERED,
    CAUSE_BETWEEN_READS,
    CAUSE_COUNT,
};

/* For messages: what went wrong, and what the user can do about it. */
const char *cause_text(enum cause cause);
const char *cause_remedy(enum cause cause);
/* The same for a user of `stubscope record`, to whom it does not suggest that. It may be empty. */
const char *cause_remedy_under_record(enum cause cause);

/* Whether a lookup that has found no name for the one cause should report the other instead. */
static inline bool cause_gives_way(enum cause cause, enum cause other) {
    return cause <= CAUSE_NOT_IN_PUBLISHED && other > cause;
}
