/* A template interpreter for the static methods of one Java class: primitive values and arrays of
 * them. Each bytecode and each method is a symbol of the generator that it is opened on.
 *
 * Functions return 0 or a negative errno. One thread at a time may use an interpreter. */
#pragma once

#include <stubscope/stub_routines.h>

#ifdef __cplusplus
extern "C" {
#endif

struct stub_class;
struct stub_interpreter;

/* One line on why a call failed. Names in it are the class file's bytes. */
struct stub_problem {
    char text[512];
};

struct stub_java_type {
    enum stub_type element; /* STUB_TYPE_OBJECT for all that the interpreter cannot hold */
    bool is_array;
};

/* "int", "boolean" */
STUBGEN_API const char *stub_java_type_name(enum stub_type type);

struct stub_method {
    const char *name;
    const char *descriptor; /* such as "(I[D)J" */
    const char *full_name;  /* "Class.method" */
    const char *symbol;     /* the full name, and the descriptor if the name is overloaded */
    const struct stub_java_type *parameters;
    size_t parameter_count;
    struct stub_java_type result;
};

/* Parses and verifies a class file, and keeps no pointer into it. A damaged one gives -EBADMSG. */
STUBGEN_API int stub_class_read(const void *bytes, size_t size, struct stub_class **out,
                                struct stub_problem *problem);
STUBGEN_API void stub_class_free(struct stub_class *loaded);

/* NULL past the last. */
STUBGEN_API const struct stub_method *stub_class_method(const struct stub_class *loaded,
                                                        size_t index);
/* NULL if the class has none. */
STUBGEN_API const struct stub_method *stub_class_initializer(const struct stub_class *loaded);
/* NULL if the class file does not say. */
STUBGEN_API const char *stub_class_source_file(const struct stub_class *loaded);

/* Gives -ENOTSUP, with the method and the instruction, if `method` can reach what the interpreter
 * lacks. A method that uses a static field reaches the class initializer. One that reads a field
 * that is not final also reaches those of its class's supertypes outside the JDK. */
STUBGEN_API int stub_method_check(const struct stub_method *method, struct stub_problem *problem);

/* What `as_object` points to, unless it is NULL. The elements follow it. */
struct stub_array {
    int32_t length;
    enum stub_type element;
    uint64_t store_mask; /* the bits that bastore keeps */
};

struct stub_java_frame {
    const struct stub_method *method;
    uint32_t line; /* 0 if unknown */
};

enum {
    STUB_MAX_JAVA_FRAMES = 1024,
    STUB_DEFAULT_HEAP_BYTES = 1 << 30,
    STUB_MAX_STACK_BYTES = 4 << 20, /* taken from the calling thread's, as far as that goes */
};

struct stub_exception {
    const char *name;  /* such as "java.lang.ArithmeticException" */
    char message[128]; /* may be empty */
    /* Java would have wrapped it in an ExceptionInInitializerError. */
    bool fails_initializer;
    size_t frame_count;
    struct stub_java_frame frames[STUB_MAX_JAVA_FRAMES]; /* the innermost first */
};

struct stub_interpreter_options {
    size_t size;         /* sizeof(struct stub_interpreter_options) */
    uint64_t heap_bytes; /* for all arrays ever made; 0 means STUB_DEFAULT_HEAP_BYTES */
    bool count_bytecodes;
};

/* Generates the routines, the templates and an entry for each method that can run. The generator
 * and the class must outlive the interpreter. `options` may be NULL, and so may the class, for
 * templates that are only to be looked at. On a processor without templates it gives -ENOSYS. */
STUBGEN_API int stub_interpreter_open(struct stubgen *generator, const struct stub_class *loaded,
                                      const struct stub_interpreter_options *options,
                                      struct stub_interpreter **out, struct stub_problem *problem);
STUBGEN_API void stub_interpreter_close(struct stub_interpreter *interpreter);

/* A zeroed array, which lives as long as the interpreter. A full heap gives -ENOMEM. */
STUBGEN_API int stub_interpreter_new_array(struct stub_interpreter *interpreter,
                                           enum stub_type element, int32_t length,
                                           struct stub_array **out);
/* `index` must lie within the array. */
STUBGEN_API union stub_value stub_array_get(const struct stub_array *array, int32_t index);
STUBGEN_API void stub_array_set(struct stub_array *array, int32_t index, union stub_value value);

/* Runs a method of the interpreter's class, with one argument for each parameter. The first call
 * runs the class initializer before it, if that can run. Gives -ENOTSUP as stub_method_check does,
 * -EINVAL for another class's method or an array of the wrong type, and -ECANCELED if an exception
 * was thrown. Call it on the thread's own stack, not on a coroutine's or a signal stack. */
STUBGEN_API int stub_interpreter_call(struct stub_interpreter *interpreter,
                                      const struct stub_method *method,
                                      const union stub_value *arguments, union stub_value *result);
/* Why the latest call gave -ECANCELED. */
STUBGEN_API const struct stub_exception *
stub_interpreter_exception(const struct stub_interpreter *interpreter);

struct stub_bytecode_count {
    const char *name; /* "iadd", "wide_iload" */
    uint64_t count;   /* 0 without the option count_bytecodes */
};

/* How often the template numbered `index` has run. False past the last. */
STUBGEN_API bool stub_interpreter_count(const struct stub_interpreter *interpreter, size_t index,
                                        struct stub_bytecode_count *out);

#ifdef __cplusplus
}
#endif
