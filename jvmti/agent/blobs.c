#include "jvmti/agent/blobs.h"

#include <pthread.h>
#include <stdio.h>

#include "jvmti/agent/blob_kinds.h"
#include "jvmti/agent/callback_gate.h"
#include "jvmti/agent/code_heap.h"
#include "jvmti/agent/frames/parked.h"
#include "jvmti/agent/frames/stub_frame.h"
#include "jvmti/agent/interpreter.h"
#include "jvmti/agent/messages.h"
#include "jvmti/agent/probes.h"
#include "jvmti/agent/publisher.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct steps steps;
static bool has_interpreter;

/* Each returns whether the code was new: a replay repeats the live events. */

static bool publish_interpreter(struct span code) {
    if (has_interpreter)
        return false;
    has_interpreter = true;
    bool divided = interpreter_publish_codelets(code);
    if (!divided) {
        struct perfmap_symbol whole = {.name = INTERPRETER_GROUP,
                                       .code = (const void *)code.start,
                                       .size = code.end - code.start,
                                       .kind = PERFMAP_KIND_INTERPRETER};
        publish(&whole, 1);
        log_message("this JVM's tables (gHotSpotVMStructs) do not describe its interpreter, so all "
                    "bytecodes are one symbol, " INTERPRETER_GROUP);
    }
    return true;
}

static bool publish_blob(const struct blob_kind *kind, struct span code) {
    char full_name[2 * sizeof kind->name];
    snprintf(full_name, sizeof full_name, "%s::%s", kind->group, kind->name);
    if (is_published(code, full_name))
        return false;
    struct perfmap_symbol symbol = {.group = kind->group,
                                    .name = kind->name,
                                    .code = (const void *)code.start,
                                    .size = code.end - code.start,
                                    .kind = PERFMAP_KIND_STUB,
                                    .flags = PERFMAP_UNWIND_FOR_TOOLS};
    if (!blob_is_known_code(kind, symbol.code, symbol.size))
        symbol.flags |= PERFMAP_NO_ADOPTED_PROBE;
    else if (blob_is_leaf(kind))
        symbol.flags |= PERFMAP_RETURN_PROBE_SAFE;
    struct perfmap_details details = {.size = sizeof details};
    stub_frame_describe(symbol.code, symbol.size, kind, &steps);
    steps_attach(&steps, &details);
    symbol.details = &details;
    publish(&symbol, 1);
    return true;
}

void JNICALL on_dynamic_code(jvmtiEnv *jvmti, const char *name, const void *code, jint size) {
    (void)jvmti;
    SCOPED_GATE(is_open);
    if (!is_open || !name || size <= 0)
        return;
    struct span span = {(uintptr_t)code, (uintptr_t)code + size};
    struct blob blob;
    bool found = code_heap_find(span.start, &blob);
    /* The blob may have been freed while its event was queued, and its memory given to a method. */
    if (code_heap_is_known() && (!found || blob_is_method(&blob) || span.end > blob.block.end))
        return;
    struct blob_kind kind = blob_kind_of(name, found ? blob.name : NULL);
    if (kind.role == BLOB_IGNORED)
        return;
    span.start += blob_entry_offset(&kind, code, (size_t)size);
    span = parked_add_stub(kind.name, span);
    pthread_mutex_lock(&lock);
    bool is_new =
        kind.role == BLOB_INTERPRETER ? publish_interpreter(span) : publish_blob(&kind, span);
    if (is_new && found)
        probes_add_code(&kind, span, &blob);
    pthread_mutex_unlock(&lock);
}

void blobs_close(void) {
    has_interpreter = false;
    VECTOR_FREE(steps.list);
    parked_close();
}
