/* The state that generated code works on, and the C functions that it calls. */
#pragma once

#include "stubgen/interpreter/class.h"

enum {
    SLOT = sizeof(union stub_value)
};

/* A resolved constant pool entry, for ldc, getstatic, putstatic and invokestatic. */
struct cp_cache_entry {
    union {
        uint64_t bits;
        stub_code entry;
    };
    const stub_code *dispatch; /* the table for the state that the value leaves */
    uint64_t stack_bytes;
    /* A store keeps ((value & mask) ^ sign) - sign, which narrows it to the field's type. */
    uint64_t mask;
    uint64_t sign;
};

/* A method's entry pushes the locals, and calls Interpreter::method_entry, which links the frame.
 * The operand stack grows down from here. */
struct interpreter_frame {
    const struct interpreter_frame *caller;
    stub_code return_address; /* in the method's entry: a stack walker finds the method's name */
    /* The locals, then the caller's bytecode pointer or outermost_bytecode(). */
    union stub_value slots[];
};

/* What call_stub passes to Interpreter::call_entry as the method. */
struct outermost_call {
    stub_code entry;
    size_t slots;
};

/* Generated code holds its address as the thread. */
struct stub_interpreter {
    struct stub_thread thread;
    uintptr_t stack_limit;
    struct cp_cache_entry *cp_cache;
    const uint8_t *loop_end, *loop_start; /* the latest goto that led backwards, and its target */
    stub_code dispatch[TOS_STATES][OPCODE_COUNT];
    stub_code wide_dispatch[OPCODE_COUNT];
    uint64_t counts[2][OPCODE_COUNT]; /* plain, then wide */

    const struct stub_class *loaded;
    const struct stub_routines *routines;
    bool counts_bytecodes;
    stub_code call_entry;
    stub_code method_entry;
    stub_code *method_entries;
    enum {
        CLASS_LOADED,
        CLASS_INITIALIZED,
        CLASS_FAILED,
    } class_state;
    uint8_t *heap;
    size_t heap_size;
    size_t heap_used;
    struct stub_exception exception;
};

/* Stands for the bytecode pointer in the frame of call_entry, which runs no method. */
static inline const uint8_t *outermost_bytecode(const struct stub_interpreter *interpreter) {
    return (const uint8_t *)&interpreter->call_entry;
}

/* Each of these makes an exception pending; generated code then jumps to throw_exception. */
void stubgen_java_raise_division_by_zero(struct stub_interpreter *interpreter);
void stubgen_java_raise_null_array(struct stub_interpreter *interpreter);
void stubgen_java_raise_bad_index(struct stub_interpreter *interpreter,
                                  const struct stub_array *array, int32_t index);
void stubgen_java_raise_stack_overflow(struct stub_interpreter *interpreter);
PRINTF_LIKE(3)
void stubgen_java_raise(struct stub_interpreter *interpreter, const char *name, const char *format,
                        ...);

/* Fills in the pending exception's stack trace. */
void stubgen_java_record_stack(struct stub_interpreter *interpreter,
                               const struct interpreter_frame *frame, const uint8_t *bytecode);

/* These may leave an exception pending. `last` is the last argument, on the operand stack. */
struct stub_array *stubgen_java_new_array(struct stub_interpreter *interpreter, uint32_t type_code,
                                          int32_t length);
typedef void java_native(struct stub_interpreter *interpreter, const union stub_value *last,
                         enum stub_type element);
java_native stubgen_java_arraycopy, stubgen_java_fill, stubgen_java_fill_range;
