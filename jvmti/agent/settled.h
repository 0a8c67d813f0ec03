/* Which pages of the code cache the JVM will never write again. The caller serializes all calls. */
#pragma once

#include "jvmti/agent/blob_kinds.h"
#include "jvmti/agent/code_heap.h"

enum page_verdict {
    PAGE_SETTLED,
    PAGE_SHARED,  /* with free space, or with a blob that changes or is not finished */
    PAGE_PATCHED, /* by the collector */
};

/* Code that is worth a probe. */
struct stub {
    struct span code;
    char *name;
    bool is_interpreter;
    bool generated_late; /* by a compiler thread, perhaps after start-up */
};

/* False if there was no memory to remember it, after which no verdict can be trusted. */
bool settled_note(const struct blob_kind *kind, struct span code, const struct blob *blob);

bool settled_late_stubs_are_complete(void);

const struct stub *settled_stubs(size_t *count);

/* Valid once the JVM has started. */
enum page_verdict settled_judge(struct span page);
