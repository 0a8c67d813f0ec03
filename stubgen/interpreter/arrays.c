/* The heap, and the library methods that work on arrays. Nothing is ever collected. */
#include <errno.h>

#include "stubgen/interpreter/runtime.h"

#define OUT_OF_BOUNDS "java.lang.ArrayIndexOutOfBoundsException"

static enum stub_element width_of(enum stub_type element) {
    static const enum stub_element widths[] = {
        [STUB_TYPE_BOOLEAN] = STUB_JBYTE, [STUB_TYPE_BYTE] = STUB_JBYTE,
        [STUB_TYPE_CHAR] = STUB_JSHORT,   [STUB_TYPE_SHORT] = STUB_JSHORT,
        [STUB_TYPE_INT] = STUB_JINT,      [STUB_TYPE_FLOAT] = STUB_JINT,
        [STUB_TYPE_LONG] = STUB_JLONG,    [STUB_TYPE_DOUBLE] = STUB_JLONG,
    };
    return widths[element];
}

static uint8_t *address_of(const struct stub_array *array, int32_t index) {
    return (uint8_t *)(array + 1) + ((size_t)index << width_of(array->element));
}

int stub_interpreter_new_array(struct stub_interpreter *interpreter, enum stub_type element,
                               int32_t length, struct stub_array **out) {
    if (length < 0 || element < STUB_TYPE_BOOLEAN || element > STUB_TYPE_DOUBLE)
        return -EINVAL;
    size_t size = sizeof **out + (((size_t)length << width_of(element)) + SLOT - 1) / SLOT * SLOT;
    if (size > interpreter->heap_size - interpreter->heap_used)
        return -ENOMEM;
    *out = (struct stub_array *)(interpreter->heap + interpreter->heap_used);
    **out = (struct stub_array){length, element, element == STUB_TYPE_BOOLEAN ? 1 : UINT64_MAX};
    interpreter->heap_used += size;
    return 0;
}

struct stub_array *stubgen_java_new_array(struct stub_interpreter *interpreter, uint32_t type_code,
                                          int32_t length) {
    struct stub_array *array = NULL;
    if (length < 0)
        stubgen_java_raise(interpreter, "java.lang.NegativeArraySizeException", "%d", length);
    else if (stub_interpreter_new_array(interpreter, stubgen_java_array_element(type_code), length,
                                        &array))
        stubgen_java_raise(interpreter, "java.lang.OutOfMemoryError", "Java heap space");
    return array;
}

union stub_value stub_array_get(const struct stub_array *array, int32_t index) {
    union stub_value value = {0};
    memcpy(&value, address_of(array, index), 1U << width_of(array->element));
    if (array->element == STUB_TYPE_BYTE)
        value.as_int = (value.as_int ^ 0x80) - 0x80;
    else if (array->element == STUB_TYPE_SHORT)
        value.as_int = (int16_t)value.as_int;
    return value;
}

void stub_array_set(struct stub_array *array, int32_t index, union stub_value value) {
    value.as_long &= (int64_t)array->store_mask;
    memcpy(address_of(array, index), &value, 1U << width_of(array->element));
}

static bool is_in_bounds(const struct stub_array *array, int32_t index, int32_t count) {
    return index >= 0 && count >= 0 && count <= array->length - index;
}

static void raise_bad_copy(struct stub_interpreter *interpreter, const struct stub_array *from,
                           int32_t from_index, const struct stub_array *to, int32_t to_index,
                           int32_t count) {
    bool is_negative = from_index < 0 || to_index < 0;
    bool is_source = is_negative ? from_index < 0 : !is_in_bounds(from, from_index, count);
    int64_t index = (is_source ? from_index : to_index) + (int64_t)(is_negative ? 0 : count);
    if (count < 0 && !is_negative)
        stubgen_java_raise(interpreter, OUT_OF_BOUNDS, "arraycopy: length %d is negative", count);
    else
        stubgen_java_raise(
            interpreter, OUT_OF_BOUNDS, "arraycopy: %s%s index %lld out of bounds for %s[%d]",
            is_negative ? "" : "last ", is_source ? "source" : "destination", (long long)index,
            stub_java_type_name(from->element), (is_source ? from : to)->length);
}

void stubgen_java_arraycopy(struct stub_interpreter *interpreter, const union stub_value *last,
                            __attribute__((unused)) enum stub_type element) {
    const struct stub_array *from = last[4].as_object, *to = last[2].as_object;
    int32_t from_index = last[3].as_int, to_index = last[1].as_int, count = last[0].as_int;
    if (!from || !to) {
        stubgen_java_raise_null_array(interpreter);
    } else if (from->element != to->element) {
        stubgen_java_raise(interpreter, "java.lang.ArrayStoreException",
                           "arraycopy: type mismatch: can not copy %s[] into %s[]",
                           stub_java_type_name(from->element), stub_java_type_name(to->element));
    } else if (!is_in_bounds(from, from_index, count) || !is_in_bounds(to, to_index, count)) {
        raise_bad_copy(interpreter, from, from_index, to, to_index, count);
    } else {
        const struct stub_array_routines *routines =
            &interpreter->routines->array[width_of(from->element)];
        stub_arraycopy *copy = from == to ? routines->arraycopy : routines->disjoint_arraycopy;
        copy(address_of(from, from_index), address_of(to, to_index), (size_t)count);
    }
}

static void fill(struct stub_interpreter *interpreter, const struct stub_array *array, int32_t from,
                 int32_t to, union stub_value value) {
    if (!array)
        stubgen_java_raise_null_array(interpreter);
    else if (from > to)
        stubgen_java_raise(interpreter, "java.lang.IllegalArgumentException",
                           "fromIndex(%d) > toIndex(%d)", from, to);
    else if (from < 0 || to > array->length)
        stubgen_java_raise(interpreter, OUT_OF_BOUNDS, "Array index out of range: %d",
                           from < 0 ? from : to);
    else
        interpreter->routines->array[width_of(array->element)].fill(
            address_of(array, from), value.as_long & (int64_t)array->store_mask,
            (size_t)(to - from));
}

void stubgen_java_fill(struct stub_interpreter *interpreter, const union stub_value *last,
                       enum stub_type element) {
    const struct stub_array *array =
        last[stubgen_java_slots((struct stub_java_type){element, false})].as_object;
    fill(interpreter, array, 0, array ? array->length : 0, *last);
}

void stubgen_java_fill_range(struct stub_interpreter *interpreter, const union stub_value *last,
                             enum stub_type element) {
    const union stub_value *to = last + stubgen_java_slots((struct stub_java_type){element, false});
    fill(interpreter, to[2].as_object, to[1].as_int, to[0].as_int, *last);
}
