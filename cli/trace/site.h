/* A site is one piece of live code that a pattern matched. A row sums the sites of one name. */
#pragma once

#include "bpf/entry_counters.h"
#include "cli/trace/breakpoint.h"
#include "cli/trace/row.h"

enum site_state {
    SITE_NEW,
    SITE_HAS_UPROBE,
    SITE_WAITING, /* for a breakpoint */
    SITE_HAS_BREAKPOINT,
    SITE_UNCOUNTABLE,
    SITE_BYTECODE, /* which V8 lists as if it were code */
};

struct site {
    uint64_t address; /* first, as the key of a hash table */
    uint64_t entry;   /* the instruction that every call runs */
    uint64_t serial;  /* newer code has a higher one */
    struct trace_row *row;
    char *function;
    bool in_image;
    enum site_state state;
    uint64_t uncounted_since;
    struct entry_probe probe;
    struct breakpoint *breakpoint;
    uint64_t latest;              /* the breakpoint's count before the current update */
    uint64_t confirmed;           /* its count when the code was last known to be live */
    uint64_t confirmed_at_search; /* that, at the last search for new files */
};

/* Zero before counting begins, and for code that was counted from then on. */
static inline uint64_t site_uncounted_ns(const struct site *site, uint64_t until) {
    return site->uncounted_since && until > site->uncounted_since ? until - site->uncounted_since
                                                                  : 0;
}

static inline void site_begin_counting(struct site *site, enum site_state state, uint64_t now) {
    site->state = state;
    site->row->methods |= state == SITE_HAS_UPROBE ? BY_UPROBE : BY_BREAKPOINT;
    site->row->uncounted_ns += site_uncounted_ns(site, now);
}
