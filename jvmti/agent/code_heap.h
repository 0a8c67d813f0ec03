/* Finds the blob around an address in HotSpot's code cache. */
#pragma once

#include "jvmti/agent/frames/method_frame.h"
#include "jvmti/agent/vm_structs.h"

struct blob {
    struct span block; /* its whole heap block, with the headers */
    uintptr_t object;  /* the CodeBlob */
    uintptr_t code_end;
    const char *name; /* "" unless it is a constant */
};

struct compilation {
    uintptr_t method; /* its Method; 0 if unknown */
    unsigned tier;
    bool on_stack_replacement;
    uintptr_t verified_entry; /* behind the receiver check; 0 if unknown */
};

/* If gHotSpotVMStructs does not describe the code cache, every lookup fails. */
void code_heap_open(void);
bool code_heap_is_known(void);

/* Takes none of the JVM's locks. For a blob that is being made or freed the answer may be wrong,
 * but no read leaves the code cache. */
bool code_heap_find(uintptr_t address, struct blob *blob);

/* Whether any blob passes the test, with the same caveat. */
typedef bool blob_test(const struct blob *blob, void *context);
bool code_heap_any(blob_test *test, void *context);

bool blob_is_method(const struct blob *blob);

/* The method must not be freed meanwhile, as during its load event. */
bool blob_compilation(const struct blob *blob, struct compilation *compilation);
/* Likewise. Its offsets count from `code`, the method's first instruction. */
bool blob_method_layout(const struct blob *blob, uintptr_t code, struct method_layout *method);
