/*
 * An agent that checks the frames of all of a JVM's code: as it is made, and again at the exit,
 * when it has been patched. For each blob, it writes to the file that its option names
 *     KIND  BYTES  UNKNOWN-BYTES  CALL-SITES  FAULTS  NAME
 * All of a blob counts as unknown if its first byte is.
 * A fault is an instruction that Zydis reads otherwise, or a call site that the JVM knows of at
 * which the steps do not give the JVM's frame size.
 */
#include <jvmti.h>
#include <jvmticmlr.h>
#include <pthread.h>
#include <stdio.h>

#include "jvmti/agent/blob_kinds.h"
#include "jvmti/agent/code_heap.h"
#include "jvmti/agent/frames/stub_frame.h"
#include "tests/jvm/frames/oracle.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct steps steps;
static FILE *out;

static bool is_whole_frame(struct frame_rules rules, int32_t size) {
    return rules.address.reg == PERFMAP_REG_SP && rules.address.value == size &&
           rules.return_address.rule == PERFMAP_FRAME_SAVED && rules.return_address.value == -8 &&
           rules.fp.rule == PERFMAP_FRAME_SAVED && rules.fp.value == -16;
}

/* The decoders are compared at every byte, wherever the instructions begin. */
static void report(const char *kind, const char *name, const uint8_t *code, size_t size,
                   size_t call_sites, size_t faults) {
    size_t unknown = 0;
    for (uint32_t offset = 0; offset < size; offset++) {
        bool is_padding = code[offset] == 0 || code[offset] == 0xf4 || code[offset] == 0xcc;
        unknown += !is_padding && rules_at(&steps, offset).sp.rule == PERFMAP_FRAME_LOST;
        uint8_t copy[16] = {0}; /* the JVM may be patching it */
        memcpy(copy, code + offset, size - offset < sizeof copy ? size - offset : sizeof copy);
        const char *fault = decoder_fault(copy, sizeof copy);
        if (fault)
            fprintf(stderr, "%s+%#x: the decoders disagree on the %s\n", name, offset, fault);
        faults += fault != NULL;
    }
    if (rules_at(&steps, 0).sp.rule == PERFMAP_FRAME_LOST)
        unknown = size;
    fprintf(out, "%s\t%zu\t%zu\t%zu\t%zu\t%s\n", kind, size, unknown, call_sites, faults, name);
}

static void JNICALL on_stub(jvmtiEnv *jvmti, const char *name, const void *start, jint size) {
    (void)jvmti;
    struct blob blob;
    if (!code_heap_find((uintptr_t)start, &blob))
        return;
    struct blob_kind kind = blob_kind_of(name, blob.name);
    if (kind.role == BLOB_IGNORED || kind.role == BLOB_INTERPRETER)
        return;
    size_t entry = blob_entry_offset(&kind, start, (size_t)size);
    const uint8_t *code = (const uint8_t *)start + entry;
    pthread_mutex_lock(&lock);
    stub_frame_describe(code, size - entry, &kind, &steps);
    report("stub", kind.name, code, size - entry, 0, 0);
    pthread_mutex_unlock(&lock);
}

static bool follows_call(const uint8_t *code, size_t offset) {
    size_t length = processor.pushed_by_call ? 5 : 4;
    struct instruction instruction;
    struct blob callee;
    return offset >= length && instruction_decode(code + offset - length, length, &instruction) &&
           instruction.control == CONTROL_CALL && instruction.length == length &&
           (processor.alignment == length ||
            code_heap_find((uintptr_t)code + offset - length + instruction.target, &callee));
}

static void JNICALL on_method(jvmtiEnv *jvmti, jmethodID id, jint size, const void *start,
                              jint map_length, const jvmtiAddrLocationMap *map,
                              const void *records) {
    (void)size, (void)map_length, (void)map;
    const uint8_t *code = start;
    struct blob blob;
    struct method_layout layout;
    char *name;
    if (!code_heap_find((uintptr_t)code, &blob) ||
        !blob_method_layout(&blob, (uintptr_t)code, &layout) ||
        (*jvmti)->GetMethodName(jvmti, id, &name, NULL, NULL) != JVMTI_ERROR_NONE)
        return;
    pthread_mutex_lock(&lock);
    method_frame_describe(code, blob.code_end - (uintptr_t)code, &layout, &steps);
    size_t call_sites = 0, faults = 0;
    const jvmtiCompiledMethodLoadInlineRecord *record = records;
    for (jint i = 0; record && i < record->numpcs; i++) {
        uint32_t offset = (uint32_t)((const uint8_t *)record->pcinfo[i].pc - code);
        if (offset <= layout.frame_complete || !follows_call(code, offset))
            continue;
        call_sites++;
        if (!is_whole_frame(rules_at(&steps, offset - 1), layout.frame_size)) {
            fprintf(stderr, "%s+%#x: not the JVM's frame\n", name, offset);
            faults++;
        }
    }
    report(layout.is_native ? "native" : "method", name, code, blob.code_end - (uintptr_t)code,
           call_sites, faults);
    pthread_mutex_unlock(&lock);
    (*jvmti)->Deallocate(jvmti, (unsigned char *)name);
}

static void JNICALL on_exit_of_vm(jvmtiEnv *jvmti, JNIEnv *jni) {
    (void)jni;
    (*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
    (*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
    fflush(out);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    (void)reserved;
    const jvmtiCapabilities capabilities = {.can_generate_compiled_method_load_events = 1};
    const jvmtiEventCallbacks callbacks = {
        .VMDeath = on_exit_of_vm, .DynamicCodeGenerated = on_stub, .CompiledMethodLoad = on_method};
    const jvmtiEvent events[] = {JVMTI_EVENT_VM_DEATH, JVMTI_EVENT_DYNAMIC_CODE_GENERATED,
                                 JVMTI_EVENT_COMPILED_METHOD_LOAD};
    jvmtiEnv *jvmti;
    out = fopen(options, "we");
    if (!out || (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0) != JNI_OK)
        return JNI_ERR;
    vm_structs_open(vm);
    code_heap_open();
    (*jvmti)->AddCapabilities(jvmti, &capabilities);
    (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
    for (size_t i = 0; i < COUNT_OF(events); i++)
        (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, events[i], NULL);
    return JNI_OK;
}
