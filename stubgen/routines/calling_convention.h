/* What the back ends share about passing parameters and results. */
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

struct argument {
    enum stub_type type;
    bool is_on_stack;
    size_t index; /* of its stack slot, or of its register among those of its class */
};

struct argument_layout {
    struct argument arguments[STUB_ADAPTER_MAX_PARAMETERS];
    size_t integers, floats, stack_slots; /* how many are used */
};

/* Both C calling conventions fill each class of registers in order, and then the stack. */
static inline struct argument_layout lay_out_arguments(const struct signature *signature,
                                                       size_t integer_registers,
                                                       size_t float_registers) {
    struct argument_layout layout = {0};
    for (size_t i = 0; i < signature->count; i++) {
        enum stub_type type = value_type(signature->parameters[i]);
        size_t *used = is_floating(type) ? &layout.floats : &layout.integers;
        bool is_on_stack = *used == (is_floating(type) ? float_registers : integer_registers);
        size_t index = is_on_stack ? layout.stack_slots++ : (*used)++;
        layout.arguments[i] = (struct argument){type, is_on_stack, index};
    }
    return layout;
}
