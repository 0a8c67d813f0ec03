#include "jvmti/agent/tracing/helper_code.h"

#include <float.h>
#include <string.h>

#include "jvmti/agent/tracing/points.h"
#include "jvmti/agent/tracing/slots.h"

#define MAX_STACK (3 * POINT_ARGUMENTS + 4)
#define MAX_LOCALS (2 * POINT_ARGUMENTS + 1)

/* The generators below write through `w`. */
#define OP(opcode) classfile_put_8(&w->code, BC_##opcode)
#define MEMBER(opcode, ...) \
    classfile_emit(&w->code, BC_##opcode, classfile_member(&w->pool, __VA_ARGS__))
#define INT(value) classfile_emit_int(&w->code, &w->pool, value)
#define LONG(value) classfile_emit(&w->code, BC_ldc2_w, classfile_long(&w->pool, (uint64_t)(value)))
#define LOAD(type, local) classfile_emit_load(&w->code, type, local)

static void define_method(struct class_writer *w, const char *name, const char *descriptor) {
    static const char *const annotations[] = {"Ljdk/internal/vm/annotation/Hidden;",
                                              "Ljava/lang/invoke/LambdaForm$Hidden;",
                                              "Ljdk/internal/vm/annotation/ForceInline;", NULL};
    uint16_t access = ACCESS_PUBLIC | ACCESS_STATIC | (w->code.size ? 0 : ACCESS_NATIVE);
    classfile_define(w, &(struct class_definition){access, name, descriptor, MAX_STACK, MAX_LOCALS,
                                                   annotations});
}

/* Unsafe's methods take an address as a null object and an offset. */
static void emit_unsafe_and_null(struct class_writer *w) {
    MEMBER(getstatic, PROBE, "U", "L" UNSAFE ";");
    OP(aconst_null);
}

/* Adds to the address on the stack the int in `local`, times `size`. */
static void emit_index(struct class_writer *w, uint32_t local, size_t size) {
    LOAD('I', local);
    OP(i2l);
    LONG(size);
    OP(lmul);
    OP(ladd);
}

/* Pushes what Unsafe needs to reach an element, whose index is in `local`. */
static void emit_element(struct class_writer *w, const void *array, size_t size, uint32_t local) {
    emit_unsafe_and_null(w);
    LONG(array);
    emit_index(w, local, size);
}

static size_t emit_branch_if_zero(struct class_writer *w) {
    OP(lconst_0);
    OP(lcmp);
    return classfile_emit_branch(&w->code, BC_ifeq);
}

/* int stripe() {
 *     long id = Thread.currentThread().tid;  // 0 while an attaching thread makes its object
 *     int stripe = id % OWNED_STRIPES;
 *     long owner = owners[stripe];
 *     boolean owns = owner != 0 ? owner == id : id != 0 && compareAndSet(owners[stripe], 0, id);
 *     return owns ? stripe : stripe + OWNED_STRIPES;
 * } */
static void write_stripe(struct class_writer *w, jlong id_offset) {
    MEMBER(getstatic, PROBE, "U", "L" UNSAFE ";");
    MEMBER(invokestatic, "java/lang/Thread", "currentThread", "()Ljava/lang/Thread;");
    LONG(id_offset);
    MEMBER(invokevirtual, UNSAFE, "getLong", "(" OBJECT "J)J");
    OP(dup2);
    OP(lstore_0);
    OP(l2i);
    INT(OWNED_STRIPES - 1);
    OP(iand);
    OP(istore_2);

    emit_element(w, method_table->owners, sizeof(int64_t), 2);
    MEMBER(invokevirtual, UNSAFE, "getLong", "(" OBJECT "J)J");
    OP(dup2);
    OP(lstore_3);
    size_t is_free = emit_branch_if_zero(w);
    OP(lload_3);
    OP(lload_0);
    OP(lcmp);
    size_t is_anothers = classfile_emit_branch(&w->code, BC_ifne);
    size_t is_ours = classfile_emit_branch(&w->code, BC_goto);

    classfile_bind(&w->code, is_free);
    OP(lload_0);
    size_t has_no_id = emit_branch_if_zero(w);
    emit_element(w, method_table->owners, sizeof(int64_t), 2);
    OP(lconst_0);
    OP(lload_0);
    MEMBER(invokevirtual, UNSAFE, "compareAndSetLong", "(" OBJECT "JJJ)Z");
    size_t was_taken = classfile_emit_branch(&w->code, BC_ifeq);
    classfile_bind(&w->code, is_ours);
    OP(iload_2);
    OP(ireturn);

    classfile_bind(&w->code, is_anothers);
    classfile_bind(&w->code, has_no_id);
    classfile_bind(&w->code, was_taken);
    OP(iload_2);
    INT(OWNED_STRIPES);
    OP(iadd);
    OP(ireturn);
    define_method(w, "stripe", "()I");
}

/* void add(long address, long amount, int stripe) */
static void write_add(struct class_writer *w) {
    emit_unsafe_and_null(w);
    OP(lload_0);
    OP(lload_2);
    LOAD('I', 4);
    INT(OWNED_STRIPES);
    size_t is_shared = classfile_emit_branch(&w->code, BC_if_icmpge);
    emit_unsafe_and_null(w);
    OP(lload_0);
    MEMBER(invokevirtual, UNSAFE, "getLong", "(" OBJECT "J)J");
    OP(ladd);
    MEMBER(invokevirtual, UNSAFE, "putLongOpaque", "(" OBJECT "JJ)V");
    OP(return );
    classfile_bind(&w->code, is_shared);
    MEMBER(invokevirtual, UNSAFE, "getAndAddLong", "(" OBJECT "JJ)J");
    OP(return );
    define_method(w, "add", "(JJI)V");
}

/* void count(int slot) { counts[stripe()][slot]++; }
 * long start(int slot) { count(slot); return System.nanoTime(); } */
static void write_entries(struct class_writer *w) {
    MEMBER(invokestatic, PROBE, "stripe", "()I");
    OP(istore_1);
    LONG(method_table->counts);
    emit_index(w, 1, sizeof method_table->counts[0]);
    emit_index(w, 0, sizeof(uint64_t));
    OP(lconst_1);
    OP(iload_1);
    MEMBER(invokestatic, PROBE, "add", "(JJI)V");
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
 *     times = method_slots[slot].times[stripe() * BLOCK_SLOTS];
 *     times.total_ns += ns;
 *     times.buckets[log2(ns | 1)]++;
 *     if (ns > method_slots[slot].slow_ns) slow(slot, ns);
 * } */
static void write_stop(struct class_writer *w) {
    MEMBER(invokestatic, "java/lang/System", "nanoTime", "()J");
    OP(lload_1);
    OP(lsub);
    OP(lstore_1);
    MEMBER(invokestatic, PROBE, "stripe", "()I");
    OP(istore_3);

    emit_element(w, &method_slots[0].times, sizeof(struct method_slot), 0);
    MEMBER(invokevirtual, UNSAFE, "getLong", "(" OBJECT "J)J");
    emit_index(w, 3, sizeof(struct method_times[BLOCK_SLOTS]));
    OP(dup2);
    LONG(offsetof(struct method_times, total_ns));
    OP(ladd);
    OP(lload_1);
    OP(iload_3);
    MEMBER(invokestatic, PROBE, "add", "(JJI)V");

    /* The logarithm is a double's exponent. For Long.numberOfLeadingZeros, C1 would make a call,
     * which could overflow the stack after the method has done its work. */
    OP(lload_1);
    OP(lconst_1);
    OP(lor);
    OP(l2d);
    MEMBER(invokestatic, "java/lang/Double", "doubleToRawLongBits", "(D)J");
    INT(DBL_MANT_DIG - 1);
    OP(lushr);
    OP(l2i);
    INT(DBL_MAX_EXP - 1);
    OP(isub);
    INT(TIME_BUCKETS);
    OP(iand);
    INT(sizeof(uint64_t));
    OP(imul);
    OP(i2l);
    OP(ladd);
    OP(lconst_1);
    OP(iload_3);
    MEMBER(invokestatic, PROBE, "add", "(JJI)V");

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
    emit_unsafe_and_null(w);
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

void write_probe_class(struct class_writer *w, jlong id_offset) {
    classfile_define(w, &(struct class_definition){ACCESS_PRIVATE | ACCESS_STATIC | ACCESS_FINAL,
                                                   "U", .descriptor = "L" UNSAFE ";"});
    MEMBER(invokestatic, UNSAFE, "getUnsafe", "()L" UNSAFE ";");
    MEMBER(putstatic, PROBE, "U", "L" UNSAFE ";");
    OP(return );
    classfile_define(w,
                     &(struct class_definition){ACCESS_STATIC, "<clinit>", "()V", .max_stack = 1});
    write_stripe(w, id_offset);
    write_add(w);
    write_entries(w);
    write_stop(w);
    write_is_attached(w);
    write_passage(w, "thrown", "(I)V", THROWS);
}

void write_point_class(struct class_writer *w, const char *entry, const char *exit) {
    write_passage(w, "entry", entry, ENTERS);
    write_passage(w, "exit", exit, RETURNS);
}
