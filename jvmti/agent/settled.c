#include "jvmti/agent/settled.h"

#include "jvmti/agent/vector.h"

#define FIRST_GENERATIONAL_ZGC 21
#define FIRST_WITH_OOP_COPY_NAMES 25

struct block {
    struct span span;
    bool generated_late;
};

static VECTOR(struct block) blocks; /* of permanent blobs */
static VECTOR(struct stub) stubs;
static bool compiler_runtime_seen;

bool settled_note(const struct blob_kind *kind, struct span code, const struct blob *blob) {
    if (kind->nature == BLOB_CHANGING)
        return true;
    /* C2's thread generates this blob once it has done the compiler's stubs. */
    compiler_runtime_seen |= strcmp(kind->name, "ExceptionBlob") == 0;
    bool late = strcasestr(blob->name, "compiler") && vm_flag_is_on("DelayCompilerStubsGeneration");
    struct block block = {blob->block, late};
    bool known = blocks.count && blocks.items[blocks.count - 1].span.start == block.span.start;
    if (!known && !VECTOR_APPEND(blocks, block))
        return false;
    if (kind->nature == BLOB_PERMANENT)
        return true;
    struct stub stub = {code, strdup(kind->name), kind->nature == BLOB_INTERPRETER, late};
    if (stub.name && VECTOR_APPEND(stubs, stub))
        return true;
    free(stub.name);
    return false;
}

bool settled_late_stubs_are_complete(void) {
    return compiler_runtime_seen;
}

const struct stub *settled_stubs(size_t *count) {
    *count = stubs.count;
    return stubs.items;
}

/* Generational ZGC writes the colour of each phase into the stubs that copy references. Older JDKs
 * name those after the copies of longs. */
static bool is_patched(struct span page) {
    static const char *const patterns[] = {"*jlong_*arraycopy*", "*oop_*arraycopy*",
                                           "checkcast_arraycopy*", NULL};
    for (size_t i = 0; i < stubs.count; i++) {
        const struct stub *stub = &stubs.items[i];
        if (!spans_overlap(stub->code, page) || !matches_any(stub->name, patterns))
            continue;
        unsigned version = vm_major_version();
        if (!vm_flag_is_on("UseZGC") || (version && version < FIRST_GENERATIONAL_ZGC))
            return false;
        if (version < FIRST_WITH_OOP_COPY_NAMES || matches_any(stub->name, patterns + 1))
            return true;
    }
    return false;
}

static const struct block *block_at(uintptr_t address) {
    for (size_t i = 0; i < blocks.count; i++)
        if (span_holds(blocks.items[i].span, address))
            return &blocks.items[i];
    return NULL;
}

enum page_verdict settled_judge(struct span page) {
    for (uintptr_t address = page.start; address < page.end;) {
        const struct block *block = block_at(address);
        if (!block || (block->generated_late && !compiler_runtime_seen))
            return PAGE_SHARED;
        address = block->span.end;
    }
    return is_patched(page) ? PAGE_PATCHED : PAGE_SETTLED;
}
