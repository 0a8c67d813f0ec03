/* The types in a frame as the verifier sees them, and what one instruction does to them. */
#pragma once

#include "stubgen/interpreter/class.h"

/* An array of a known type is its element's descriptor letter in lower case. */
enum __attribute__((packed)) slot_type {
    SLOT_UNUSABLE = 0,
    SLOT_INT = 'I',
    SLOT_LONG = 'J',
    SLOT_FLOAT = 'F',
    SLOT_DOUBLE = 'D',
    SLOT_SECOND_HALF = '2', /* of the long or double before it */
    SLOT_NULL = 'N',
    SLOT_ANY_ARRAY = 'A',
    SLOT_BYTE_ARRAY = 'b',
    SLOT_BOOLEAN_ARRAY = 'z',
};

struct type_state {
    struct class_loader *loader;
    const struct java_method *method;
    struct instruction at;
    uint32_t depth;
    enum slot_type *slots; /* the locals, then the stack from its bottom */
};

void stubgen_java_init_type_state(struct type_state *state);
/* Applies `at`. Returns false, with a message, if an operand has the wrong type. */
bool stubgen_java_check_instruction(struct type_state *state);
/* The type of a slot where two paths with these types meet. */
enum slot_type stubgen_java_merge_types(enum slot_type left, enum slot_type right);
