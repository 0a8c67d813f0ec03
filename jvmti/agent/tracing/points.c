#include "jvmti/agent/tracing/points.h"

#include <stdarg.h>
#include <stubscope/stubgen.h>
#if defined(__x86_64__)
#include <stubscope/x86_64/shorthand.h>
#else
#include <stubscope/aarch64/shorthand.h>
#endif

#include "jvmti/agent/callback_gate.h"
#include "jvmti/agent/names.h"
#include "jvmti/agent/publisher.h"
#include "jvmti/agent/tracing/slots.h"
#include "perfmap/base/vector.h"
#include "perfmap/discard.h"

typedef void point_stub(int64_t, int64_t, int64_t, int64_t, int64_t, int64_t, int64_t, int64_t);

const uint8_t *point_code[2 * METHOD_SLOTS];

static const uint8_t no_stub = POINT_IDLE_BYTE;
static VECTOR(int32_t) probed;
static jclass string_class;

bool points_open(JNIEnv *jni) {
    string_class = (*jni)->NewGlobalRef(jni, (*jni)->FindClass(jni, "java/lang/String"));
    return string_class;
}

static void copy_text(JNIEnv *jni, jobject object, char out[POINT_STRING_SIZE]) {
    char modified_utf8[3 * POINT_STRING_SIZE + 1] = "";
    if ((*jni)->IsInstanceOf(jni, object, string_class)) {
        jsize length = (*jni)->GetStringLength(jni, object);
        (*jni)->GetStringUTFRegion(
            jni, object, 0, length < POINT_STRING_SIZE ? length : POINT_STRING_SIZE, modified_utf8);
    }
    format_name(out, POINT_STRING_SIZE, modified_utf8);
}

/* Calls a point's stub. A long and an object follow for each of the POINT_ARGUMENTS. */
JNIEXPORT void JNICALL Java_java_lang_StubscopeProbe_fire(JNIEnv *, jclass, jint, ...);
void JNICALL Java_java_lang_StubscopeProbe_fire(JNIEnv *jni, jclass class, jint point, ...) {
    (void)class;
    char texts[POINT_ARGUMENTS][POINT_STRING_SIZE];
    int64_t values[POINT_ARGUMENTS];
    va_list arguments;
    va_start(arguments, point);
    for (int i = 0; i < POINT_ARGUMENTS; i++) {
        values[i] = va_arg(arguments, jlong);
        jobject object = va_arg(arguments, jobject);
        if (object) {
            copy_text(jni, object, texts[i]);
            values[i] = (intptr_t)texts[i];
        }
    }
    va_end(arguments);
    SCOPED_GATE(is_open);
    const uint8_t *code = __atomic_load_n(&point_code[point], __ATOMIC_ACQUIRE);
    if (is_open && code && code != &no_stub)
        ((point_stub *)code)(values[0], values[1], values[2], values[3], values[4], values[5],
                             values[6], values[7]);
}

static void generate_point(struct masm *a, const char *group, const char *method,
                           stub_code *entry) {
    STUB_MARK_WITH(a, group, method, STUB_RETURN_PROBE_SAFE);
    stub_export(a, entry);
    ASM(nop);
    ASM(enter);
    ASM(leaf_return);
}

static void set_points(int32_t slot, const uint8_t *entry, const uint8_t *exit) {
    __atomic_store_n(&point_code[slot], entry, __ATOMIC_RELEASE);
    __atomic_store_n(&point_code[slot + POINT_EXIT], exit, __ATOMIC_RELEASE);
}

const char *points_add(int32_t slot) {
    if (has_points(slot))
        return NULL;
    set_points(slot, &no_stub, &no_stub);
    stub_code entry = NULL, exit = NULL;
    struct stubgen *generator = NULL;
    if (stubgen_open(publisher_map(), NULL, &generator) == 0) {
        struct masm *a = stubgen_assembler(generator);
        generate_point(a, POINT_ENTRY_GROUP, method_slots[slot].name, &entry);
        generate_point(a, POINT_EXIT_GROUP, method_slots[slot].name, &exit);
        stubgen_finish(generator);
    }
    stubgen_close(generator);
    if (!entry || !VECTOR_APPEND(probed, slot))
        return "the agent could not generate its attach points";
    pm_keep_readable(publisher_map(), (const void *)entry);
    set_points(slot, (const uint8_t *)entry, (const uint8_t *)exit);
    return NULL;
}

bool points_exist(void) {
    return probed.count > 0;
}

bool has_points(int32_t slot) {
    return slot != NO_SLOT && point_code[slot] && point_code[slot] != &no_stub;
}

bool class_has_points(const char *class_name) {
    size_t length = strlen(class_name);
    for (size_t i = 0; i < probed.count; i++) {
        const char *method = method_slots[probed.items[i]].name;
        if (strncmp(method, class_name, length) == 0 && method[length] == '.')
            return true;
    }
    return false;
}

void points_remove_all(void) {
    for (size_t i = 0; i < probed.count; i++)
        set_points(probed.items[i], &no_stub, &no_stub);
    VECTOR_FREE(probed);
}
