#include <stdarg.h>

#include "stubgen/interpreter/runtime.h"

static void set_pending_exception(struct stub_interpreter *interpreter, const char *name) {
    struct stub_exception *exception = &interpreter->exception;
    exception->name = name;
    exception->message[0] = '\0';
    exception->fails_initializer = false;
    interpreter->thread.pending_exception = exception;
}

void stubgen_java_raise(struct stub_interpreter *interpreter, const char *name, const char *format,
                        ...) {
    set_pending_exception(interpreter, name);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(interpreter->exception.message, sizeof interpreter->exception.message, format,
              arguments);
    va_end(arguments);
}

void stubgen_java_raise_division_by_zero(struct stub_interpreter *interpreter) {
    stubgen_java_raise(interpreter, "java.lang.ArithmeticException", "/ by zero");
}

void stubgen_java_raise_null_array(struct stub_interpreter *interpreter) {
    set_pending_exception(interpreter, "java.lang.NullPointerException");
}

void stubgen_java_raise_bad_index(struct stub_interpreter *interpreter,
                                  const struct stub_array *array, int32_t index) {
    stubgen_java_raise(interpreter, "java.lang.ArrayIndexOutOfBoundsException",
                       "Index %d out of bounds for length %d", index, array->length);
}

void stubgen_java_raise_stack_overflow(struct stub_interpreter *interpreter) {
    set_pending_exception(interpreter, "java.lang.StackOverflowError");
}

static const struct java_method *method_containing(const struct stub_class *loaded,
                                                   const uint8_t *bytecode) {
    const struct java_method *method = loaded->methods;
    while ((uintptr_t)bytecode - (uintptr_t)method->code >= method->code_size)
        method++;
    return method;
}

void stubgen_java_record_stack(struct stub_interpreter *interpreter,
                               const struct interpreter_frame *frame, const uint8_t *bytecode) {
    struct stub_exception *exception = &interpreter->exception;
    size_t count = 0;
    for (; bytecode != outermost_bytecode(interpreter) && count < STUB_MAX_JAVA_FRAMES;
         frame = frame->caller) {
        const struct java_method *method = method_containing(interpreter->loaded, bytecode);
        exception->frames[count++] = (struct stub_java_frame){
            &method->public, stubgen_java_line_of(method, (uint32_t)(bytecode - method->code))};
        bytecode = frame->slots[method->max_locals].as_object;
    }
    exception->frame_count = count;
}
