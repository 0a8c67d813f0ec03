#include "jvmti/agent/methods.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "jvmti/agent/callback_gate.h"
#include "jvmti/agent/classes.h"
#include "jvmti/agent/code_heap.h"
#include "jvmti/agent/frames/parked.h"
#include "jvmti/agent/method_cache.h"
#include "jvmti/agent/publisher.h"
#include "jvmti/agent/scopes.h"

/* A replay runs concurrently with live events. Waiters are in native code, and delay no safepoint.
 */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct steps steps;
static atomic_bool has_started;
static _Thread_local bool is_replaying;

static void publish_method(jvmtiEnv *jvmti, const struct method *method, struct span code,
                           const jvmtiCompiledMethodLoadRecordHeader *records) {
    static char name[PERFMAP_NAME_MAX];
    struct blob blob;
    struct compilation compilation = {0};
    bool is_compilation =
        code_heap_find(code.start, &blob) && blob_compilation(&blob, &compilation);
    if (is_compilation) {
        if (compilation.tier == 0)
            snprintf(name, sizeof name, "%s [native]", method->name);
        else
            snprintf(name, sizeof name, "%s [tier %u%s]", method->name, compilation.tier,
                     compilation.on_stack_replacement ? ", OSR" : "");
        /* JVMTI leaves out the method's own call stubs and exception handlers. */
        if (blob.code_end > code.end)
            code.end = blob.code_end;
    } else {
        snprintf(name, sizeof name, "%s", method->name);
    }
    if (is_published(code, name))
        return;
    /* The intrinsics of method handles, at tier 0, are in no class's list. */
    if (compilation.method && compilation.tier > 0)
        classes_check_method(method->id, compilation.method, method->name);
    struct perfmap_symbol symbol = {
        .name = name, .code = (const void *)code.start, .size = code.end - code.start};
    uintptr_t entry = compilation.verified_entry;
    uint32_t check_size = span_holds(code, entry) ? (uint32_t)(entry - code.start) : 0;
    struct perfmap_details details =
        scopes_describe(jvmti, symbol.code, symbol.size, check_size, records);
    struct method_layout layout;
    if (is_compilation && blob_method_layout(&blob, code.start, &layout)) {
        method_frame_describe(symbol.code, symbol.size, &layout, &steps);
        steps_attach(&steps, &details);
        if (layout.is_native)
            parked_add_method(method->name, layout.frame_size);
    }
    symbol.flags = PERFMAP_UNWIND_FOR_TOOLS | (is_replaying ? 0 : PERFMAP_BACKDATED);
    symbol.details = &details;
    publish(&symbol, 1);
}

void JNICALL on_method_load(jvmtiEnv *jvmti, jmethodID id, jint size, const void *code,
                            jint map_length, const jvmtiAddrLocationMap *map, const void *records) {
    (void)map_length, (void)map;
    SCOPED_GATE(is_open);
    if (!is_open || !has_started)
        return;
    pthread_mutex_lock(&lock);
    method_cache_trim();
    const struct method *method = method_cache_get(jvmti, id);
    if (method && size > 0)
        publish_method(jvmti, method, (struct span){(uintptr_t)code, (uintptr_t)code + size},
                       records);
    pthread_mutex_unlock(&lock);
}

void JNICALL on_method_unload(jvmtiEnv *jvmti, jmethodID id, const void *code) {
    (void)jvmti, (void)id;
    SCOPED_GATE(is_open);
    if (is_open)
        retire(code);
}

void methods_start(jvmtiEnv *jvmti) {
    has_started = true;
    is_replaying = true;
    (*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
    is_replaying = false;
}

void methods_close(void) {
    has_started = false;
    VECTOR_FREE(steps.list);
    scopes_close();
    method_cache_clear();
}
