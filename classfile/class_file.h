/* The layout of a class file: its constants, members and attributes. Names are in the file's own
 * modified UTF-8, as JVMTI's are. */
#pragma once

#include "classfile/reader.h"

enum constant_tag {
    TAG_UNUSABLE = 0,
    TAG_UTF8 = 1,
    TAG_INTEGER = 3,
    TAG_FLOAT = 4,
    TAG_LONG = 5,
    TAG_DOUBLE = 6,
    TAG_CLASS = 7,
    TAG_STRING = 8,
    TAG_FIELD = 9,
    TAG_METHOD = 10,
    TAG_INTERFACE_METHOD = 11,
    TAG_NAME_AND_TYPE = 12,
    TAG_METHOD_HANDLE = 15,
    TAG_METHOD_TYPE = 16,
    TAG_DYNAMIC = 17,
    TAG_INVOKE_DYNAMIC = 18,
    TAG_MODULE = 19,
    TAG_PACKAGE = 20,
};

enum access_flag {
    ACCESS_PUBLIC = 0x0001,
    ACCESS_PRIVATE = 0x0002,
    ACCESS_STATIC = 0x0008,
    ACCESS_FINAL = 0x0010,
    ACCESS_SYNCHRONIZED = 0x0020,
    ACCESS_BRIDGE = 0x0040,
    ACCESS_NATIVE = 0x0100,
    ACCESS_ABSTRACT = 0x0400,
    ACCESS_SYNTHETIC = 0x1000,
};

#define CLASS_MAGIC 0xcafebabe

enum {
    FIRST_VERSION_WITH_STACK_MAPS = 50,
    CLASS_MAX_CODE_BYTES = 65535,
    CLASS_HANDLER_BYTES = 8,
};

struct class_constant {
    enum constant_tag tag;
    uint32_t offset, size;  /* in the file, with the tag */
    uint16_t first, second; /* the constants that it refers to */
    uint64_t bits;
    const char *text;
};

struct class_code {
    size_t begin, end; /* of the attribute's body, in the file */
    uint16_t max_stack, max_locals;
    const uint8_t *bytes; /* NULL in a field, and in a native or abstract method */
    uint32_t size;
    const uint8_t *handlers;
    uint16_t handler_count;
    struct class_reader attributes;
};

/* A field or a method. */
struct class_member {
    uint16_t access;
    const char *name;
    const char *descriptor;
    struct class_reader attributes;
    struct class_code code;
};

struct class_file {
    struct class_problem problem;
    const uint8_t *bytes;
    size_t size;
    uint16_t version;
    struct class_constant *constants;
    size_t constant_count;
    size_t constants_end;   /* in the file */
    const char *name;       /* with slashes */
    const char *superclass; /* NULL in java/lang/Object */
    const uint8_t *interfaces;
    size_t interface_count;
    struct class_member *fields, *methods;
    size_t field_count, method_count;
    struct class_reader attributes;
    char *texts;
};

/* After a failure, `file->problem` says why. Close the file either way, and do not move it. The
 * bytes must outlive it. */
bool classfile_open(struct class_file *file, const uint8_t *bytes, size_t size);
void classfile_close(struct class_file *file);

/* An index out of range gives constant 0, whose tag is TAG_UNUSABLE. */
static inline const struct class_constant *classfile_constant(const struct class_file *file,
                                                              size_t index) {
    return &file->constants[index < file->constant_count ? index : 0];
}

/* Empty unless the constant is a class. */
const char *classfile_class_name(const struct class_file *file, size_t index);
/* Reads the index of a text. Empty after an error. */
const char *classfile_read_text(const struct class_file *file, struct class_reader *reader);

/* Advances a copy of an `attributes` to the next one with this name. */
bool classfile_next_attribute(const struct class_file *file, struct class_reader *attributes,
                              const char *name, struct class_reader *body);

/* `type` is a descriptor, such as "Ljdk/internal/vm/annotation/IntrinsicCandidate;". */
bool classfile_has_annotation(const struct class_file *file, const struct class_member *member,
                              const char *type);

/* The end of the type that begins a descriptor, as "[I" does "[IJ)V". NULL if there is none. */
const char *classfile_skip_type(const char *descriptor);

/* By the first letter of a type's descriptor. */
static inline uint32_t classfile_slots(char type) {
    return type == 'J' || type == 'D' ? 2 : type != 'V';
}
