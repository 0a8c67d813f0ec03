#include "jvmti/agent/stub_pages.h"

#include "perfmap/base/vector.h"

struct block {
    struct span span;
    const bool *is_finished; /* NULL for a blob that is finished once the JVM has started */
};

static VECTOR(struct block) blocks; /* of permanent blobs */
static VECTOR(struct stub) stubs;
static bool compiler_runtime_seen, last_method_handle_seen;

bool stub_pages_add(const struct blob_kind *kind, struct span code, const struct blob *blob) {
    if (kind->role == BLOB_CHANGING)
        return true;
    /* C2's thread generates its stubs first, so this blob shows that they are finished. */
    compiler_runtime_seen |= strcmp(kind->name, "ExceptionBlob") == 0;
    bool late = strcasestr(blob->name, "compiler") && vm_flag_is_on("DelayCompilerStubsGeneration");
    struct block block = {blob->block, late ? &compiler_runtime_seen : NULL};
    /* JDK 8 generates the method handles' stubs only at their first use, and this one last. */
    last_method_handle_seen |= strcmp(kind->name, "_linkToInterface") == 0;
    if (strcmp(blob->name, "MethodHandles adapters") == 0)
        block.is_finished = &last_method_handle_seen;
    bool known = blocks.count && blocks.items[blocks.count - 1].span.start == block.span.start;
    if (!known && !VECTOR_APPEND(blocks, block))
        return false;
    if (kind->role == BLOB_PERMANENT)
        return true;
    struct stub stub = {
        .code = code,
        .name = strdup(kind->name),
        .is_interpreter = kind->role == BLOB_INTERPRETER,
        .is_known_code = blob_is_known_code(kind, (const void *)code.start, code.end - code.start),
        .generated_late = late,
    };
    if (stub.name && VECTOR_APPEND(stubs, stub))
        return true;
    free(stub.name);
    return false;
}

bool late_stubs_are_complete(void) {
    return compiler_runtime_seen;
}

const struct stub *known_stubs(size_t *count) {
    *count = stubs.count;
    return stubs.items;
}

/* ZGC up to JDK 20 exports this mask. JDK 21 to 23 have both kinds, and count as generational. */
static bool has_generational_zgc(void) {
    struct vm_field mask;
    return vm_flag_is_on("UseZGC") &&
           !vm_find_field("ZGlobalsForVMStructs", "_ZAddressGoodMask", &mask);
}

/* Generational ZGC patches each GC phase's pointer colour into the stubs that copy references. With
 * AVX-512, JDK 21 names those after the copies of longs. */
static bool is_patched(struct span page) {
    static const char *const patterns[] = {"jlong_*_avx3", "*oop_*arraycopy*",
                                           "checkcast_arraycopy*", NULL};
    for (size_t i = 0; i < stubs.count; i++)
        if (spans_overlap(stubs.items[i].code, page) && matches_any(stubs.items[i].name, patterns))
            return has_generational_zgc();
    return false;
}

static const struct block *block_at(uintptr_t address) {
    for (size_t i = 0; i < blocks.count; i++)
        if (span_holds(blocks.items[i].span, address))
            return &blocks.items[i];
    return NULL;
}

enum page_status page_status_of(struct span page) {
    for (uintptr_t address = page.start; address < page.end;) {
        const struct block *block = block_at(address);
        if (!block || (block->is_finished && !*block->is_finished))
            return PAGE_MAY_CHANGE;
        address = block->span.end;
    }
    return is_patched(page) ? PAGE_PATCHED : PAGE_MOVABLE;
}

void stub_pages_close(void) {
    for (size_t i = 0; i < stubs.count; i++)
        free(stubs.items[i].name);
    VECTOR_FREE(stubs);
    VECTOR_FREE(blocks);
    compiler_runtime_seen = last_method_handle_seen = false;
}
