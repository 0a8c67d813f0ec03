/* What every back end needs to know of parameters and results. */
#pragma once

#include "stubgen/backend.h"

static inline bool is_floating(enum stub_type type) {
    return type == STUB_TYPE_FLOAT || type == STUB_TYPE_DOUBLE;
}

/* For the code that handles one type. */
static inline struct masm_label label_for_type(struct masm *a, enum stub_type type) {
    static const char *const names[] = {"is_void",   "is_boolean", "is_byte", "is_char",
                                        "is_short",  "is_int",     "is_long", "is_float",
                                        "is_double", "is_object"};
    return masm_label_new(a, names[type]);
}

static inline size_t count_stack_arguments(const struct signature *signature,
                                           size_t integer_registers, size_t float_registers) {
    size_t floats = 0;
    for (size_t i = 0; i < signature->count; i++)
        floats += is_floating(signature->parameters[i]);
    size_t integers = signature->count - floats;
    return (floats > float_registers ? floats - float_registers : 0) +
           (integers > integer_registers ? integers - integer_registers : 0);
}
