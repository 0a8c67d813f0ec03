#include "jvmti/agent/scopes.h"

#include "jvmti/agent/method_cache.h"
#include "jvmti/agent/receiver_check.h"
#include "jvmti/agent/vector.h"

#define DEPTH_MAX 64

static VECTOR(struct perfmap_line) lines;
static VECTOR(struct perfmap_inline) inlines;

/* The methods of the latest range, from the compiled one at depth 0 to the innermost. */
struct nesting {
    size_t count;
    struct {
        const struct method *method;
        size_t range; /* its place in `inlines` */
    } levels[DEPTH_MAX];
};

static bool enter(jvmtiEnv *jvmti, struct nesting *nesting, jmethodID id, uint32_t offset) {
    const struct method *method = method_cache_get(jvmti, id);
    size_t depth = nesting->count;
    if (!method || depth == DEPTH_MAX)
        return false;
    nesting->levels[depth].method = method;
    nesting->levels[depth].range = inlines.count;
    struct perfmap_inline range = {
        .offset = offset, .depth = (uint32_t)depth, .name = method->name};
    if (depth > 0 && !VECTOR_APPEND(inlines, range))
        return false;
    nesting->count++;
    return true;
}

static void add_line(const struct method *method, jint bytecode_index, uint32_t offset) {
    struct perfmap_line line = {offset, method_line(method, bytecode_index), method->file};
    if (lines.count == 0 || lines.items[lines.count - 1].line != line.line ||
        lines.items[lines.count - 1].file != line.file)
        VECTOR_APPEND(lines, line);
}

/* The JVM lists a stack from the innermost method. */
static void add_range(jvmtiEnv *jvmti, struct nesting *nesting, const PCStackInfo *stack,
                      uint32_t start, uint32_t end) {
    size_t count = (size_t)stack->numstackframes;
    size_t shared = 0;
    while (shared < nesting->count && shared < count &&
           nesting->levels[shared].method->id == stack->methods[count - 1 - shared])
        shared++;
    nesting->count = shared;
    while (nesting->count < count &&
           enter(jvmti, nesting, stack->methods[count - 1 - nesting->count], start))
        continue;
    for (size_t depth = 1; depth < nesting->count; depth++) {
        struct perfmap_inline *range = &inlines.items[nesting->levels[depth].range];
        range->size = end - range->offset;
    }
    /* Lambda forms and other generated classes have no lines; use their caller's. */
    for (size_t depth = nesting->count; depth-- > 0;) {
        const struct method *method = nesting->levels[depth].method;
        if (method->line_count > 0) {
            add_line(method, stack->bcis[count - 1 - depth], start);
            break;
        }
    }
}

/* Each address ends the range that it describes: a call's entry is its return address. */
static void add_record(jvmtiEnv *jvmti, const void *code, size_t size, uint32_t start,
                       const jvmtiCompiledMethodLoadInlineRecord *record) {
    struct nesting nesting;
    nesting.count = 0;
    for (jint i = 0; i < record->numpcs; i++) {
        const PCStackInfo *stack = &record->pcinfo[i];
        uintptr_t end = (uintptr_t)stack->pc - (uintptr_t)code;
        if (end <= start || end > size || stack->numstackframes <= 0)
            continue;
        add_range(jvmti, &nesting, stack, start, (uint32_t)end);
        start = (uint32_t)end;
    }
}

struct perfmap_details scopes_describe(jvmtiEnv *jvmti, const void *code, size_t size,
                                       uint32_t receiver_check_size,
                                       const jvmtiCompiledMethodLoadRecordHeader *records) {
    lines.count = inlines.count = 0;
    struct perfmap_inline check = {
        .size = receiver_check_size, .depth = 1, .name = RECEIVER_CHECK_NAME};
    if (check.size)
        VECTOR_APPEND(inlines, check);
    while (records && records->kind != JVMTI_CMLR_INLINE_INFO)
        records = records->next;
    if (records)
        add_record(jvmti, code, size, receiver_check_size,
                   (const jvmtiCompiledMethodLoadInlineRecord *)records);
    return (struct perfmap_details){
        .size = sizeof(struct perfmap_details),
        .lines = lines.items,
        .line_count = lines.count,
        .inlines = inlines.items,
        .inline_count = inlines.count,
    };
}

void scopes_close(void) {
    VECTOR_FREE(lines);
    VECTOR_FREE(inlines);
}
