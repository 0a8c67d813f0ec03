#include "jvmti/agent/tracing/helpers.h"

#include <stdio.h>
#include <string.h>

#include "jvmti/agent/tracing/method_names.h"
#include "jvmti/agent/tracing/points.h"
#include "jvmti/agent/tracing/tracers.h"

#define PROBE "java/lang/StubscopeProbe"
#define UNSAFE "jdk/internal/misc/Unsafe"
#define OBJECT "Ljava/lang/Object;"
#define VALUE "J" OBJECT
#define FIRE "(I" VALUE VALUE VALUE VALUE VALUE VALUE VALUE VALUE ")V"
#define MAX_STACK (3 * POINT_ARGUMENTS + 4)
#define MAX_LOCALS (2 * POINT_ARGUMENTS + 1)

/* The generators below write through `w`. */
#define OP(opcode) classfile_put_8(&w->code, BC_##opcode)
#define MEMBER(opcode, ...) \
    classfile_emit(&w->code, BC_##opcode, classfile_member(&w->pool, __VA_ARGS__))
#define INT(value) classfile_emit_int(&w->code, &w->pool, value)
#define LONG(value) classfile_emit(&w->code, BC_ldc2_w, classfile_long(&w->pool, (uint64_t)(value)))
#define LOAD(type, local) classfile_emit_load(&w->code, type, local)

static jclass class_class;
static jmethodID for_name;

static void define_method(struct class_writer *w, const char *name, const char *descriptor) {
    static const char *const annotations[] = {"Ljdk/internal/vm/annotation/Hidden;",
                                              "Ljava/lang/invoke/LambdaForm$Hidden;",
                                              "Ljdk/internal/vm/annotation/ForceInline;", NULL};
    uint16_t access = ACCESS_PUBLIC | ACCESS_STATIC | (w->code.size ? 0 : ACCESS_NATIVE);
    classfile_define(w, &(struct class_definition){access, name, descriptor, MAX_STACK, MAX_LOCALS,
                                                   annotations});
}

/* Pushes the receiver and the first two arguments for an access to an array's element, whose index
 * is the int in `local`. */
static void emit_element(struct class_writer *w, const void *array, size_t size, uint32_t local) {
    MEMBER(getstatic, PROBE, "U", "L" UNSAFE ";");
    OP(aconst_null);
    LOAD('I', local);
    INT((int32_t)size);
    OP(imul);
    OP(i2l);
    LONG(array);
    OP(ladd);
}

/* Adds the offset of this thread's stripe. Thread.getId could be overridden, or traced. */
static void emit_stripe(struct class_writer *w, jlong id_offset, int32_t stripes, size_t size) {
    MEMBER(getstatic, PROBE, "U", "L" UNSAFE ";");
    MEMBER(invokestatic, "java/lang/Thread", "currentThread", "()Ljava/lang/Thread;");
    LONG(id_offset);
    MEMBER(invokevirtual, UNSAFE, "getLong", "(" OBJECT "J)J");
    LONG(stripes - 1);
    OP(land);
    LONG(size);
    OP(lmul);
    OP(ladd);
}

static void emit_atomic_add(struct class_writer *w) {
    MEMBER(invokevirtual, UNSAFE, "getAndAddLong", "(" OBJECT "JJ)J");
    OP(pop2);
}

/* void count(int slot) { counts[stripe][slot]++; }
 * long start(int slot) { count(slot); return System.nanoTime(); } */
static void write_entries(struct class_writer *w, jlong id_offset) {
    emit_element(w, method_table->counts, sizeof(uint64_t), 0);
    emit_stripe(w, id_offset, COUNT_STRIPES, sizeof method_table->counts[0]);
    OP(lconst_1);
    emit_atomic_add(w);
    OP(return );
    define_method(w, "count", "(I)V");

    OP(iload_0);
    MEMBER(invokestatic, PROBE, "count", "(I)V");
    MEMBER(invokestatic, "java/lang/System", "nanoTime", "()J");
    OP(lreturn);
    define_method(w, "start", "(I)J");
}

/* void stop(int slot, long start) {
 *     long ns = System.nanoTime() - start;
 *     times[stripe][slot].total_ns += ns;
 *     times[stripe][slot].buckets[63 - Long.numberOfLeadingZeros(ns | 1)]++;
 *     if (ns > method_slots[slot].slow_ns) slow(slot, ns);
 * } */
static void write_stop(struct class_writer *w, jlong id_offset) {
    MEMBER(invokestatic, "java/lang/System", "nanoTime", "()J");
    OP(lload_1);
    OP(lsub);
    OP(lstore_1);

    emit_element(w, &method_table->times[0][0].total_ns, sizeof(struct method_times), 0);
    emit_stripe(w, id_offset, TIME_STRIPES, sizeof method_table->times[0]);
    OP(dup2);
    OP(lstore_3);
    OP(lload_1);
    emit_atomic_add(w);

    _Static_assert(offsetof(struct method_times, total_ns) == 63 * sizeof(uint64_t), "");
    MEMBER(getstatic, PROBE, "U", "L" UNSAFE ";");
    OP(aconst_null);
    OP(lload_3);
    OP(lload_1);
    OP(lconst_1);
    OP(lor);
    MEMBER(invokestatic, "java/lang/Long", "numberOfLeadingZeros", "(J)I");
    INT(sizeof(uint64_t));
    OP(imul);
    OP(i2l);
    OP(lsub);
    OP(lconst_1);
    emit_atomic_add(w);

    OP(lload_1);
    emit_element(w, &method_slots[0].slow_ns, sizeof(struct method_slot), 0);
    MEMBER(invokevirtual, UNSAFE, "getLong", "(" OBJECT "J)J");
    OP(lcmp);
    size_t is_fast = classfile_emit_branch(&w->code, BC_ifle);
    OP(iload_0);
    OP(lload_1);
    MEMBER(invokestatic, PROBE, "slow", "(IJ)V");
    classfile_bind(&w->code, is_fast);
    OP(return );
    define_method(w, "stop", "(IJ)V");
    define_method(w, "slow", "(IJ)V");
}

/* boolean isAttached(int point) { return *point_code[point] != POINT_IDLE_BYTE; } */
static void write_is_attached(struct class_writer *w) {
    MEMBER(getstatic, PROBE, "U", "L" UNSAFE ";");
    OP(aconst_null);
    emit_element(w, point_code, sizeof *point_code, 0);
    MEMBER(invokevirtual, UNSAFE, "getLongVolatile", "(" OBJECT "J)J");
    MEMBER(invokevirtual, UNSAFE, "getByteVolatile", "(" OBJECT "J)B");
    INT((int8_t)POINT_IDLE_BYTE);
    OP(isub);
    OP(ireturn);
    define_method(w, "isAttached", "(I)I");
    define_method(w, "fire", FIRE);
}

/* Pushes a long and an object, of which one is the value. Gives the number of its locals. */
static uint32_t emit_value(struct class_writer *w, char type, uint32_t local) {
    if (type == 'L')
        OP(lconst_0);
    uint32_t size = LOAD(type, local);
    if (type == 'F')
        MEMBER(invokestatic, "java/lang/Float", "floatToRawIntBits", "(F)I");
    if (type == 'D')
        MEMBER(invokestatic, "java/lang/Double", "doubleToRawLongBits", "(D)J");
    if (type == 'F' || type == 'I')
        OP(i2l);
    if (type == 'F') {
        LONG(UINT32_MAX);
        OP(land);
    }
    if (type != 'L')
        OP(aconst_null);
    return size;
}

enum passage {
    ENTERS,
    RETURNS,
    THROWS,
};

/* void name(values..., int slot) { if (isAttached(point)) fire(point, values..., 0...); } */
static void write_passage(struct class_writer *w, const char *name, const char *descriptor,
                          enum passage passage) {
    const char *slot_type = strchr(descriptor, ')') - 1, *type = descriptor + 1;
    uint32_t slot_local = 0, local = 0;
    for (; type < slot_type; type = classfile_skip_type(type))
        slot_local += classfile_slots(*type);
    LOAD('I', slot_local);
    INT(passage == ENTERS ? 0 : POINT_EXIT);
    OP(iadd);
    OP(dup);
    MEMBER(invokestatic, PROBE, "isAttached", "(I)I");
    size_t is_idle = classfile_emit_branch(&w->code, BC_ifeq);
    type = descriptor + 1;
    for (int i = 0; i < POINT_ARGUMENTS; i++) {
        if (type < slot_type) {
            local += emit_value(w, *type, local);
            type = classfile_skip_type(type);
        } else {
            LONG(passage == THROWS && i == 1);
            OP(aconst_null);
        }
    }
    MEMBER(invokestatic, PROBE, "fire", FIRE);
    OP(return );
    classfile_bind(&w->code, is_idle);
    OP(return );
    define_method(w, name, descriptor);
}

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
    struct class_writer *w = &(struct class_writer){0};
    classfile_define(w, &(struct class_definition){ACCESS_PRIVATE | ACCESS_STATIC | ACCESS_FINAL,
                                                   "U", .descriptor = "L" UNSAFE ";"});
    MEMBER(invokestatic, UNSAFE, "getUnsafe", "()L" UNSAFE ";");
    MEMBER(putstatic, PROBE, "U", "L" UNSAFE ";");
    OP(return );
    classfile_define(w,
                     &(struct class_definition){ACCESS_STATIC, "<clinit>", "()V", .max_stack = 1});
    write_entries(w, id_offset);
    write_stop(w, id_offset);
    write_is_attached(w);
    write_passage(w, "thrown", "(I)V", THROWS);

    jclass probe = define_class(jni, w, PROBE, "count", "(I)V");
    if (probe && link_native(jni, probe, "slow", "(IJ)V") &&
        link_native(jni, probe, "fire", FIRE) &&
        (class_class = (*jni)->NewGlobalRef(jni, (*jni)->GetObjectClass(jni, probe))))
        for_name = (*jni)->GetStaticMethodID(
            jni, class_class, "forName",
            "(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;");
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
        write_passage(&writer, "entry", shape->entry, ENTERS);
        write_passage(&writer, "exit", shape->exit, RETURNS);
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

static bool is_visible(JNIEnv *jni, jobject loader, const char *class_name) {
    SCOPED_TEXT dotted = class_display_name(class_name, strlen(class_name));
    if (!dotted || (*jni)->PushLocalFrame(jni, 2) != JNI_OK)
        return threw(jni), false;
    jstring name = (*jni)->NewStringUTF(jni, dotted);
    if (name)
        (*jni)->CallStaticObjectMethod(jni, class_class, for_name, name, JNI_FALSE, loader);
    bool failed = threw(jni);
    (*jni)->PopLocalFrame(jni, NULL);
    return !failed;
}

bool helpers_are_visible(JNIEnv *jni, jobject loader, const struct method_hooks *hooks) {
    return !loader ||
           (is_visible(jni, loader, PROBE) && (strcmp(hooks->entry.class_name, PROBE) == 0 ||
                                               is_visible(jni, loader, hooks->entry.class_name)));
}
