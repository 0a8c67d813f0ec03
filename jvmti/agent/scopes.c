#include "jvmti/agent/scopes.h"

#include "jvmti/agent/method_cache.h"
#include "jvmti/agent/receiver_check.h"
#include "perfmap/base/vector.h"

#define DEPTH_MAX 64

static VECTOR(struct perfmap_line) lines;
static VECTOR(struct perfmap_inline) inlines;

/* The methods of the latest range, from the compiled one at depth 0 to the innermost. */
struct nesting {
    size_t count;
    struct level {
        const struct method *method;
        size_t range; /* its latest place in `inlines`, plus 1 */
    } levels[DEPTH_MAX];
};

static bool enter(jvmtiEnv *jvmti, struct nesting *nesting, jmethodID id) {
    const struct method *method = method_cache_get(jvmti, id);
    if (!method || nesting->count == DEPTH_MAX)
        return false;
    nesting->levels[nesting->count++] = (struct level){.method = method};
    return true;
}

/* A caller's range has the line of its call. The innermost method's is in the table of lines. */
static void extend_level(struct level *level, struct perfmap_inline range) {
    struct perfmap_inline *last = level->range ? &inlines.items[level->range - 1] : NULL;
    if (last && last->offset + last->size == range.offset &&
        (!range.line || !last->line || last->line == range.line)) {
        last->size += range.size;
        last->line = range.line ?: last->line;
    } else if (VECTOR_APPEND(inlines, range)) {
        level->range = inlines.count;
    }
}

static void add_line(const struct method *method, jint bytecode_index, uint32_t offset) {
    struct perfmap_line line = {offset, method_line(method, bytecode_index), method->file};
    if (lines.count == 0 || lines.items[lines.count - 1].line != line.line ||
        lines.items[lines.count - 1].file != line.file)
        VECTOR_APPEND(lines, line);
}

/* The last line may be an inlined method's, which must not reach into code that has none. */
static void end_line(uint32_t offset) {
    if (lines.count == 0 || lines.items[lines.count - 1].line == 0)
        return;
    struct perfmap_line none = {offset, 0, lines.items[lines.count - 1].file};
    VECTOR_APPEND(lines, none);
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
           enter(jvmti, nesting, stack->methods[count - 1 - nesting->count]))
        continue;
    for (size_t depth = 0; nesting->count > 1 && depth < nesting->count; depth++) {
        const struct method *method = nesting->levels[depth].method;
        uint32_t line =
            depth + 1 < nesting->count ? method_line(method, stack->bcis[count - 1 - depth]) : 0;
        extend_level(&nesting->levels[depth],
                     (struct perfmap_inline){start, end - start, (uint32_t)depth, line,
                                             method->name,
                                             method->line_count ? method->file : NULL});
    }
    /* Lambda forms and other generated classes have no lines; use their caller's. */
    for (size_t depth = nesting->count; depth-- > 0;) {
        const struct method *method = nesting->levels[depth].method;
        if (method->line_count > 0) {
            add_line(method, stack->bcis[count - 1 - depth], start);
            return;
        }
    }
    end_line(start);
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
    if (start < size)
        end_line(start);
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
