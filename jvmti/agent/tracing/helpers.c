#include "jvmti/agent/tracing/helpers.h"

#include <stdio.h>
#include <string.h>

#include "jvmti/agent/tracing/helper_code.h"
#include "jvmti/agent/tracing/method_names.h"
#include "jvmti/agent/tracing/points.h"
#include "jvmti/agent/tracing/tracers.h"

#define FIRST_JDK_WITHOUT_SECURITY_MANAGER 24
#define CLASS "Ljava/lang/Class;"
#define FOR_NAME "(Ljava/lang/String;ZLjava/lang/ClassLoader;"

static jclass class_class;
static jmethodID for_name;

static bool threw(JNIEnv *jni) {
    bool is_pending = (*jni)->ExceptionCheck(jni);
    (*jni)->ExceptionClear(jni);
    return is_pending;
}

/* Looking a method up initializes the class, which a traced method should not have to. */
static jclass define_class(JNIEnv *jni, struct class_writer *w, const char *name,
                           const char *method, const char *descriptor) {
    struct class_bytes bytes = {0};
    jclass class = NULL;
    if (classfile_finish(w, name, &bytes) == 0)
        class = (*jni)->DefineClass(jni, name, NULL, (const jbyte *)bytes.data, (jsize)bytes.size);
    free(bytes.data);
    if (class)
        (*jni)->GetStaticMethodID(jni, class, method, descriptor);
    return threw(jni) ? NULL : class;
}

/* 0 if this JDK has no such field. */
static jlong find_thread_id_offset(JNIEnv *jni) {
    jclass thread = (*jni)->FindClass(jni, "java/lang/Thread");
    jclass unsafe = thread ? (*jni)->FindClass(jni, UNSAFE) : NULL;
    jfieldID instance =
        unsafe ? (*jni)->GetStaticFieldID(jni, unsafe, "theUnsafe", "L" UNSAFE ";") : NULL;
    jmethodID offset_of = instance ? (*jni)->GetMethodID(jni, unsafe, "objectFieldOffset",
                                                         "(Ljava/lang/Class;Ljava/lang/String;)J")
                                   : NULL;
    jstring name = offset_of ? (*jni)->NewStringUTF(jni, "tid") : NULL;
    jlong offset =
        name ? (*jni)->CallLongMethod(jni, (*jni)->GetStaticObjectField(jni, unsafe, instance),
                                      offset_of, thread, name)
             : 0;
    return threw(jni) ? 0 : offset;
}

/* The JVM finds it among the agent's symbols, by way of Java code that may later be traced. So this
 * calls it now, with zeros, which do nothing. RegisterNatives would print a warning. */
static bool link_native(JNIEnv *jni, jclass class, const char *name, const char *descriptor) {
    static const jvalue zeros[1 + 2 * POINT_ARGUMENTS];
    jmethodID method = (*jni)->GetStaticMethodID(jni, class, name, descriptor);
    if (method)
        (*jni)->CallStaticVoidMethodA(jni, class, method, zeros);
    return !threw(jni);
}

bool helpers_open(JNIEnv *jni) {
    if (for_name)
        return true;
    jlong id_offset = find_thread_id_offset(jni);
    if (!id_offset || !points_open(jni))
        return false;
    struct class_writer writer = {0};
    write_probe_class(&writer, id_offset);
    jclass probe = define_class(jni, &writer, PROBE, "count", "(I)V");
    if (probe && link_native(jni, probe, "slow", "(IJ)V") &&
        link_native(jni, probe, "fire", FIRE) &&
        (class_class = (*jni)->NewGlobalRef(jni, (*jni)->GetObjectClass(jni, probe))))
        for_name =
            jdk_version < FIRST_JDK_WITHOUT_SECURITY_MANAGER
                ? (*jni)->GetStaticMethodID(jni, class_class, "forName0", FOR_NAME CLASS ")" CLASS)
                : (*jni)->GetStaticMethodID(jni, class_class, "forName", FOR_NAME ")" CLASS);
    return !threw(jni) && for_name;
}

struct method_hooks hooks_that_count(int32_t slot) {
    return (struct method_hooks){slot, .entry = {PROBE, "count", "(I)V", .takes_id = true}};
}

struct method_hooks hooks_that_time(int32_t slot) {
    const struct class_hook stop = {PROBE, "stop", "(IJ)V", .takes_id = true};
    return (struct method_hooks){
        slot, {PROBE, "start", "(I)J", .takes_id = true}, stop, stop, NULL};
}

static const char *erase(char type) {
    switch (type) {
    case 'V':
        return "";
    case 'J':
        return "J";
    case 'F':
        return "F";
    case 'D':
        return "D";
    case 'L':
    case '[':
        return OBJECT;
    default:
        return "I";
    }
}

struct point_shape shape_of(const char *descriptor) {
    struct point_shape shape = {.class_name = "java/lang/StubscopePoint$", .entry = "("};
    char *letter = strchr(shape.class_name, '\0');
    const char *type = descriptor + 1;
    for (const char *end; (end = classfile_skip_type(type)); type = end) {
        if (shape.parameter_count < POINT_ARGUMENTS) {
            shape.parameter_count++;
            strcat(shape.entry, erase(*type));
            *letter++ = *erase(*type);
        }
    }
    const char *result = *type ? erase(type[1]) : "";
    strcat(shape.entry, "I)V");
    letter[0] = '_';
    letter[1] = *result;
    snprintf(shape.exit, sizeof shape.exit, "(%sI)V", result);
    return shape;
}

bool helpers_define_shape(JNIEnv *jni, const struct point_shape *shape) {
    jclass class = (*jni)->FindClass(jni, shape->class_name);
    if (threw(jni)) {
        struct class_writer writer = {0};
        write_point_class(&writer, shape->entry, shape->exit);
        class = define_class(jni, &writer, shape->class_name, "exit", shape->exit);
    }
    (*jni)->DeleteLocalRef(jni, class);
    return class;
}

struct method_hooks hooks_that_probe(int32_t slot, const struct point_shape *shape) {
    return (struct method_hooks){
        .id = slot,
        .entry = {shape->class_name, "entry", shape->entry, shape->parameter_count, true},
        .returned = {shape->class_name, "exit", shape->exit, 1, true},
        .thrown = {PROBE, "thrown", "(I)V", .takes_id = true},
    };
}

static bool is_visible(JNIEnv *jni, jobject loader, jclass class, const char *class_name) {
    SCOPED_TEXT dotted = class_display_name(class_name);
    if (!dotted || (*jni)->PushLocalFrame(jni, 2) != JNI_OK)
        return threw(jni), false;
    jstring name = (*jni)->NewStringUTF(jni, dotted);
    if (name)
        (*jni)->CallStaticObjectMethod(jni, class_class, for_name, name, JNI_FALSE, loader, class);
    bool failed = threw(jni);
    (*jni)->PopLocalFrame(jni, NULL);
    return !failed;
}

bool helpers_are_visible(JNIEnv *jni, jobject loader, jclass class,
                         const struct method_hooks *hooks) {
    return !loader || (is_visible(jni, loader, class, PROBE) &&
                       (strcmp(hooks->entry.class_name, PROBE) == 0 ||
                        is_visible(jni, loader, class, hooks->entry.class_name)));
}
