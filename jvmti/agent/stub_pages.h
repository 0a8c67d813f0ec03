/* Which pages of the code cache the JVM will never write again. The caller serializes all calls. */
#pragma once

#include "jvmti/agent/blob_kinds.h"
#include "jvmti/agent/code_heap.h"

enum page_status {
    PAGE_MOVABLE,
    PAGE_MAY_CHANGE, /* it has free space, or a blob that changes or is not finished */
    PAGE_PATCHED,    /* by the collector */
};

/* Code that is worth a probe. */
struct stub {
    struct span code;
    char *name;
    bool is_interpreter;
    bool is_known_code;  /* and not, perhaps, a table of constants */
    bool generated_late; /* by a compiler thread, perhaps after start-up */
};

/* False if there was no memory to remember it, after which no page's status can be trusted. */
bool stub_pages_add(const struct blob_kind *kind, struct span code, const struct blob *blob);

bool late_stubs_are_complete(void);

const struct stub *known_stubs(size_t *count);

/* Valid once the JVM has started. */
enum page_status page_status_of(struct span page);

void stub_pages_close(void);
