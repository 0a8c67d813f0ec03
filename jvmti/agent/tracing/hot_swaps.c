#include "jvmti/agent/tracing/hot_swaps.h"

#include <string.h>

#include "jvmti/agent/tracing/method_names.h"
#include "jvmti/agent/tracing/tracers.h"
#include "perfmap/base/vector.h"

#define FIRST_FIXED_JDK 21

struct hot_swap {
    class_key key;
    unsigned char *bytes;
    jint size;
};

static VECTOR(struct hot_swap) swaps;
static JavaVM *jvm;
static jvmtiError(JNICALL *next_redefine)(jvmtiEnv *, jint, const jvmtiClassDefinition *);

static struct hot_swap *find_swap(class_key key) {
    for (size_t i = 0; i < swaps.count; i++)
        if (swaps.items[i].key == key)
            return &swaps.items[i];
    return NULL;
}

static unsigned char *copy_of(const unsigned char *bytes, jint size) {
    unsigned char *copy = bytes ? malloc((size_t)size) : NULL;
    return copy ? memcpy(copy, bytes, (size_t)size) : NULL;
}

static void remember(JNIEnv *jni, const jvmtiClassDefinition *definition) {
    struct hot_swap swap = {key_of_class(jni, definition->klass),
                            copy_of(definition->class_bytes, definition->class_byte_count),
                            definition->class_byte_count};
    SCOPED_TRACERS_LOCK;
    struct hot_swap *earlier = find_swap(swap.key);
    if (earlier) {
        free(earlier->bytes);
        *earlier = swap;
    } else if (!VECTOR_APPEND(swaps, swap)) {
        free(swap.bytes);
    }
}

static jvmtiError JNICALL redefine(jvmtiEnv *jvmti, jint count,
                                   const jvmtiClassDefinition *definitions) {
    jvmtiError error = next_redefine(jvmti, count, definitions);
    JNIEnv *jni;
    if (!error && (*jvm)->GetEnv(jvm, (void **)&jni, JNI_VERSION_1_6) == JNI_OK)
        for (jint i = 0; i < count; i++)
            remember(jni, &definitions[i]);
    return error;
}

/* All agents call the JVM through this one table: see redefinition.h. */
void hot_swaps_watch(JavaVM *vm) {
    const jvmtiCapabilities capabilities = {.can_redefine_classes = 1};
    if (jdk_version >= FIRST_FIXED_JDK ||
        (*tracing_env)->AddCapabilities(tracing_env, &capabilities))
        return;
    jvm = vm;
    struct jvmtiInterface_1_ *functions = (struct jvmtiInterface_1_ *)*tracing_env;
    next_redefine = functions->RedefineClasses;
    __atomic_store_n(&functions->RedefineClasses, redefine, __ATOMIC_RELEASE);
}

bool is_hot_swapped(JNIEnv *jni, jclass class) {
    class_key key = key_of_class(jni, class);
    SCOPED_TRACERS_LOCK;
    return find_swap(key);
}

jvmtiError hot_swap_repeat(JNIEnv *jni, jclass class) {
    struct hot_swap swap = {.key = key_of_class(jni, class)};
    {
        SCOPED_TRACERS_LOCK;
        swap = *find_swap(swap.key);
        swap.bytes = copy_of(swap.bytes, swap.size);
    }
    const jvmtiClassDefinition definition = {class, swap.size, swap.bytes};
    jvmtiError error = (*tracing_env)->RedefineClasses(tracing_env, 1, &definition);
    free(swap.bytes);
    return error;
}
