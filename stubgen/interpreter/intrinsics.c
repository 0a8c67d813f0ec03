#include "stubgen/interpreter/intrinsics.h"

// clang-format off
#define MATH(name, kind, descriptor, word, type) \
    {"java/lang/Math", name, descriptor, "Math_" name "_" word, INTRINSIC_##kind, STUB_TYPE_##type}
#define NUMBER(T, word, type)                 \
    MATH("abs", ABS, "(" T ")" T, word, type),   \
    MATH("min", MIN, "(" T T ")" T, word, type), \
    MATH("max", MAX, "(" T T ")" T, word, type)
#define FILL(kind, descriptor, codelet, type) \
    {"java/util/Arrays", "fill", descriptor, codelet, INTRINSIC_##kind, STUB_TYPE_##type}
#define FILLS(T, word, type)                                \
    FILL(FILL, "([" T T ")V", "Arrays_fill_" word, type), \
    FILL(FILL_RANGE, "([" T "II" T ")V", "Arrays_fill_range_" word, type)

const struct java_intrinsic stubgen_java_intrinsics[INTRINSIC_COUNT] = {
    MATH("sqrt", SQRT, "(D)D", "double", DOUBLE),
    NUMBER("I", "int", INT),
    NUMBER("J", "long", LONG),
    NUMBER("F", "float", FLOAT),
    NUMBER("D", "double", DOUBLE),
    {"java/lang/System", "arraycopy", "(Ljava/lang/Object;ILjava/lang/Object;II)V",
     "System_arraycopy", INTRINSIC_ARRAYCOPY, STUB_TYPE_VOID},
    FILLS("Z", "boolean", BOOLEAN),
    FILLS("B", "byte", BYTE),
    FILLS("C", "char", CHAR),
    FILLS("S", "short", SHORT),
    FILLS("I", "int", INT),
    FILLS("J", "long", LONG),
    FILLS("F", "float", FLOAT),
    FILLS("D", "double", DOUBLE),
};
// clang-format on
