#include "jvmti/agent/mirrors.h"

#include "jvmti/agent/vm_structs.h"

static jlong klass_offset;
static jfieldID klass_field;
static jobject unsafe;
static jmethodID get_long;

/* The id of an instance field is its offset, shifted over a tag. Integer's field shows by how much:
 * it follows the object's header, of 8 to 16 bytes. */
static bool make_field_id(JNIEnv *jni) {
    enum {
        SHIFT = 2,
        TAG = 2
    };
    jclass integer = (*jni)->FindClass(jni, "java/lang/Integer");
    uintptr_t id = integer ? (uintptr_t)(*jni)->GetFieldID(jni, integer, "value", "I") : 0;
    if (id != (8 << SHIFT | TAG) && id != (12 << SHIFT | TAG) && id != (16 << SHIFT | TAG))
        return false;
    klass_field = (jfieldID)(uintptr_t)(klass_offset << SHIFT | TAG);
    return true;
}

static bool find_unsafe(JNIEnv *jni, const char *name, const char *signature) {
    (*jni)->ExceptionClear(jni);
    jclass class = (*jni)->FindClass(jni, name);
    jfieldID field = class ? (*jni)->GetStaticFieldID(jni, class, "theUnsafe", signature) : NULL;
    get_long = field ? (*jni)->GetMethodID(jni, class, "getLong", "(Ljava/lang/Object;J)J") : NULL;
    if (get_long)
        unsafe = (*jni)->NewGlobalRef(jni, (*jni)->GetStaticObjectField(jni, class, field));
    return unsafe != NULL;
}

/* -Xcheck:jni ends the JVM over the id of a field without a name. Unsafe takes any offset, but
 * costs a call into Java for each class. */
bool mirrors_open(JNIEnv *jni) {
    struct vm_field offset;
    if (!vm_find_field("java_lang_Class", "_klass_offset", &offset))
        return false;
    klass_offset = (jlong)vm_read(0, offset);
    bool opened = (!vm_flag_is_on("CheckJNICalls") && make_field_id(jni)) ||
                  find_unsafe(jni, "jdk/internal/misc/Unsafe", "Ljdk/internal/misc/Unsafe;") ||
                  find_unsafe(jni, "sun/misc/Unsafe", "Lsun/misc/Unsafe;");
    (*jni)->ExceptionClear(jni);
    return opened;
}

uintptr_t mirror_klass(JNIEnv *jni, jclass mirror) {
    if (klass_field)
        return (uintptr_t)(*jni)->GetLongField(jni, mirror, klass_field);
    if ((*jni)->ExceptionCheck(jni))
        return 0;
    jlong klass = (*jni)->CallLongMethod(jni, unsafe, get_long, mirror, klass_offset);
    if (!(*jni)->ExceptionCheck(jni))
        return (uintptr_t)klass;
    (*jni)->ExceptionClear(jni); /* the stack overflowed */
    return 0;
}

void mirrors_close(JNIEnv *jni) {
    if (unsafe)
        (*jni)->DeleteGlobalRef(jni, unsafe);
    unsafe = NULL;
}
