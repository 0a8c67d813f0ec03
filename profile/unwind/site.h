/* All that the unwinder needs to know of the instruction at a pc, and where it comes from. */
#pragma once

#include "profile/code/lookup.h"
#include "profile/unwind/code_bytes.h"
#include "profile/unwind/stack_end.h"

enum site_flag {
    SITE_IS_CODE = 1 << 0,  /* and for a return address, a call may return here */
    SITE_KEEPS_FP = 1 << 1, /* its runtime keeps frame pointers */
    SITE_FP_MISLEADS = 1 << 2,
    SITE_AFTER_CLONE = 1 << 3,    /* a root if the system call's result is 0 */
    SITE_CLEARED_FP = 1 << 4,     /* a root if the frame pointer is still 0 */
    SITE_TRAMPOLINE = 1 << 5,     /* of Python */
    SITE_FROM_TABLE = 1 << 6,     /* its row is a file's or a JIT's own word */
    SITE_NO_CALL = 1 << 7,        /* the return address was planted, and is its function's start */
    SITE_LASTS = 1 << 8,          /* reading more of the process's files cannot improve it */
    SITE_NOT_AFTER_CALL = 1 << 9, /* its file shows so; only a runtime could return here */
    SITE_AT_ENTRY = 1 << 10,      /* of its file; a root if its table leads to no caller */
    SITE_ERLANG = 1 << 11,        /* a function of a module, without a frame pointer */
};

struct site {
    const struct row *row;                       /* or NULL */
    const struct interpreter_range *interpreter; /* or NULL */
    uint64_t symbol;                             /* where its generated code begins, or 0 */
    uint32_t flags;                              /* enum site_flag bits */
    enum stack_end cause;                        /* for the lack of a row */
};

/* What lies at an address. Its pointers last until the process's code next changes. */
struct code_owner {
    const struct mapping *mapping;
    struct code_match match;
    struct time_range holds;
};

struct code_owner code_owner_at(struct moment moment, uint64_t address);

/* The site's row is a constant, or `row`. It has no interpreter yet. */
struct site site_describe(struct moment moment, const struct code_owner *owner, uint64_t pc,
                          bool interrupted, struct row *row);

const struct interpreter_range *interpreter_at(struct moment moment, uint64_t address);
