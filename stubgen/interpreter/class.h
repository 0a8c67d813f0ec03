/* A class as it was read, and the steps that read it: parse, resolve, verify, rewrite. */
#pragma once

#include <stubscope/interpreter.h>

#include "classfile/bytecodes.h"
#include "classfile/class_file.h"
#include "stubgen/interpreter/intrinsics.h"
#include "stubgen/signature.h"

enum {
    MAX_PARAMETER_SLOTS = 255
};

struct java_field {
    const char *name;
    const char *descriptor;
    struct stub_java_type type;
    bool is_static;
    bool is_final;
    uint64_t initial_bits;
    uint16_t cache_index; /* that of the first constant that refers to it, or 0 */
};

struct java_line {
    uint16_t offset;
    uint16_t line;
};

struct java_method {
    struct stub_method public; /* first, so that one pointer converts to the other */
    uint16_t access;
    uint16_t max_stack;
    uint16_t max_locals;
    uint32_t parameter_slots;
    uint8_t *code; /* aligned to 4; once verified, its operands are in the processor's byte order */
    uint32_t code_size;
    int32_t first_handler; /* an offset, or -1 */
    struct java_line *lines;
    size_t line_count;
    struct java_caller *callers;
    /* NULL if it can run. Else itself or a callee, whose `unsupported_reason` says why not. */
    const struct java_method *blocked_by;
    const char *unsupported_reason;
    struct java_method *next_in_worklist;
};

struct java_caller {
    struct java_method *method;
    struct java_caller *next;
};

struct java_constant {
    enum constant_tag tag;
    uint16_t first, second; /* the constants that it refers to */
    uint64_t bits;
    const char *text;
    /* What a reference resolves to; all NULL if it is unsupported. */
    struct java_field *field;
    struct java_method *method;
    const struct java_intrinsic *intrinsic;
    const struct stub_method *signature;
};

struct stub_class {
    const char *name; /* as the file spells it, with slashes */
    const char *source_file;
    /* The first superclass or interface outside the JDK, or NULL. Java may run its initializer
     * before this class's, and that can set any field here that is not final. */
    const char *non_jdk_supertype;
    struct java_constant *constants;
    size_t constant_count;
    struct java_field *fields;
    size_t field_count;
    struct java_method *methods;
    size_t method_count;
    struct java_method *initializer;
    struct java_successors *successors; /* NULL while no method is verified */
    char *texts;                        /* of the constants */
    struct java_block *blocks;
    size_t allocated_bytes;
};

/* The first error sticks. */
struct class_loader {
    struct stub_class *loaded;
    struct stub_problem *problem;
    int error;
    uint64_t work; /* slots that the verifier has visited */
};

/* Returns `error`. */
PRINTF_LIKE(3)
int stubgen_java_error(struct stub_problem *problem, int error, const char *format, ...);
/* Both return false. */
PRINTF_LIKE(3)
bool stubgen_java_fail(struct class_loader *loader, int error, const char *format, ...);
PRINTF_LIKE(4)
bool stubgen_java_fail_at(struct class_loader *loader, const struct java_method *method,
                          const struct instruction *instruction, const char *format, ...);

/* Zeroed memory and text that live as long as the class. NULL after a failure. */
void *stubgen_java_allocate(struct class_loader *loader, size_t count, size_t size);
PRINTF_LIKE(2) char *stubgen_java_format(struct class_loader *loader, const char *format, ...);

bool stubgen_java_parse(struct class_loader *loader, const uint8_t *bytes, size_t size);
/* Binds each reference to its field, method or intrinsic, and gives each method its symbol. */
bool stubgen_java_resolve(struct class_loader *loader);
/* Leaves assertions off, as java does by default, so that the initializer needs no objects. */
void stubgen_java_disable_assertions(struct stub_class *loaded);
/* Sets `blocked_by` if the method uses an unsupported feature, and records its calls. */
bool stubgen_java_find_unsupported(struct class_loader *loader, struct java_method *method);
/* Sets `blocked_by` in every method that can reach an unsupported one. */
void stubgen_java_propagate_unsupported(struct stub_class *loaded);
/* These two take only a supported method. */
bool stubgen_java_verify(struct class_loader *loader, const struct java_method *method);
void stubgen_java_rewrite(const struct stub_class *loaded, struct java_method *method);

struct java_reference {
    const char *class_name;
    const char *name;
    const char *descriptor;
};

/* For a constant that refers to a field or a method. */
struct java_reference stubgen_java_reference_of(const struct stub_class *loaded,
                                                const struct java_constant *constant);

/* Sets the method's parameters and result from its descriptor. False if that is malformed. */
bool stubgen_java_parse_signature(struct class_loader *loader, struct stub_method *method);
/* The primitive type of a number in the constant pool; otherwise STUB_TYPE_OBJECT. */
enum stub_type stubgen_java_constant_type(enum constant_tag tag);
/* The element type for newarray's operand; STUB_TYPE_VOID for a wrong one. */
enum stub_type stubgen_java_array_element(uint32_t type_code);
enum tos_state stubgen_java_tos_state(struct stub_java_type type);
uint32_t stubgen_java_slots(struct stub_java_type type);
uint32_t stubgen_java_parameter_slots(const struct stub_method *method);
uint32_t stubgen_java_line_of(const struct java_method *method, uint32_t offset);

static inline const struct java_method *java_method_of(const struct stub_method *method) {
    return (const struct java_method *)method;
}

/* An index out of range gives constant 0, whose tag is TAG_UNUSABLE. */
static inline struct java_constant *java_constant(const struct stub_class *loaded, size_t index) {
    return &loaded->constants[index < loaded->constant_count ? index : 0];
}
