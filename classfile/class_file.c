#include "classfile/class_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_ANNOTATION_DEPTH = 32
};

static void *allocate(struct class_file *file, size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    if (!memory)
        classfile_fail(&file->problem, -ENOMEM, "out of memory");
    return memory;
}

/* Each text is copied to its own offset in `texts`, where a zero follows it. */
static const char *read_utf8(struct class_file *file, struct class_reader *reader) {
    uint16_t length = classfile_read_16(reader);
    const uint8_t *bytes = classfile_read_bytes(reader, length);
    if (!bytes)
        return "";
    if (memchr(bytes, 0, length))
        classfile_malformed(reader, "a UTF-8 constant contains a zero byte");
    return memcpy(file->texts + reader->item, bytes, length);
}

static void read_constant(struct class_file *file, struct class_reader *reader,
                          struct class_constant *constant) {
    constant->offset = (uint32_t)reader->position;
    constant->tag = classfile_read_8(reader);
    switch (constant->tag) {
    case TAG_UTF8:
        constant->text = read_utf8(file, reader);
        break;
    case TAG_LONG:
    case TAG_DOUBLE:
        constant->bits = (uint64_t)classfile_read_32(reader) << 32;
        __attribute__((fallthrough));
    case TAG_INTEGER:
    case TAG_FLOAT:
        constant->bits |= classfile_read_32(reader);
        break;
    case TAG_FIELD:
    case TAG_METHOD:
    case TAG_INTERFACE_METHOD:
    case TAG_NAME_AND_TYPE:
    case TAG_DYNAMIC:
    case TAG_INVOKE_DYNAMIC:
        constant->first = classfile_read_16(reader);
        constant->second = classfile_read_16(reader);
        break;
    case TAG_CLASS:
    case TAG_STRING:
    case TAG_METHOD_TYPE:
    case TAG_MODULE:
    case TAG_PACKAGE:
        constant->first = classfile_read_16(reader);
        break;
    case TAG_METHOD_HANDLE:
        classfile_read_bytes(reader, 3);
        break;
    default:
        classfile_malformed(reader, "unknown constant tag %u", constant->tag);
    }
    constant->size = (uint32_t)reader->position - constant->offset;
}

static bool expect(const struct class_file *file, struct class_reader *reader, uint16_t index,
                   enum constant_tag tag) {
    return classfile_constant(file, index)->tag == tag ||
           classfile_malformed(reader, "constant %u is not a %s entry", index,
                               tag == TAG_UTF8    ? "Utf8"
                               : tag == TAG_CLASS ? "Class"
                                                  : "NameAndType");
}

static void check_references(const struct class_file *file, struct class_reader *reader,
                             const struct class_constant *constant) {
    reader->item = constant->offset;
    if (constant->tag >= TAG_FIELD && constant->tag <= TAG_INTERFACE_METHOD) {
        expect(file, reader, constant->first, TAG_CLASS);
        expect(file, reader, constant->second, TAG_NAME_AND_TYPE);
    } else if (constant->tag == TAG_NAME_AND_TYPE) {
        expect(file, reader, constant->first, TAG_UTF8);
        expect(file, reader, constant->second, TAG_UTF8);
    } else if (constant->tag == TAG_CLASS || constant->tag == TAG_STRING) {
        expect(file, reader, constant->first, TAG_UTF8);
    }
}

static bool read_constant_pool(struct class_file *file, struct class_reader *reader) {
    reader->part = "the constant pool";
    size_t count = file->constant_count = classfile_read_16(reader);
    if (count == 0)
        classfile_malformed(reader, "its count is zero");
    file->texts = allocate(file, file->size, 1);
    file->constants = allocate(file, count, sizeof *file->constants);
    for (size_t i = 1; i < count && !file->problem.error; i++) {
        read_constant(file, reader, &file->constants[i]);
        bool takes_two = file->constants[i].tag == TAG_LONG || file->constants[i].tag == TAG_DOUBLE;
        if (takes_two && ++i == count)
            classfile_malformed(reader, "its last constant lacks its second entry");
    }
    file->constants_end = reader->position;
    for (size_t i = 1; i < count && !file->problem.error; i++)
        check_references(file, reader, &file->constants[i]);
    return !file->problem.error;
}

const char *classfile_read_text(const struct class_file *file, struct class_reader *reader) {
    uint16_t index = classfile_read_16(reader);
    return expect(file, reader, index, TAG_UTF8) ? file->constants[index].text : "";
}

const char *classfile_class_name(const struct class_file *file, size_t index) {
    const struct class_constant *constant = classfile_constant(file, index);
    return constant->tag == TAG_CLASS ? file->constants[constant->first].text : "";
}

static const char *read_attribute(const struct class_file *file, struct class_reader *reader,
                                  struct class_reader *body) {
    const char *name = classfile_read_text(file, reader);
    classfile_read_bytes(reader, classfile_read_32(reader));
    *body = *reader;
    body->position = reader->item;
    body->end = reader->position;
    body->in_attribute = true;
    return name;
}

static struct class_reader read_attributes(const struct class_file *file,
                                           struct class_reader *reader) {
    uint16_t count = classfile_read_16(reader);
    struct class_reader attributes = *reader, body;
    while (count-- > 0 && !file->problem.error)
        read_attribute(file, reader, &body);
    attributes.end = reader->position;
    return attributes;
}

bool classfile_next_attribute(const struct class_file *file, struct class_reader *attributes,
                              const char *name, struct class_reader *body) {
    while (attributes->position < attributes->end && !file->problem.error) {
        if (strcmp(read_attribute(file, attributes, body), name) == 0)
            return true;
    }
    return false;
}

static void read_code(const struct class_file *file, struct class_member *method) {
    struct class_reader attributes = method->attributes, body;
    if (!classfile_next_attribute(file, &attributes, "Code", &body))
        return;
    struct class_code *code = &method->code;
    code->begin = body.position;
    code->end = body.end;
    code->max_stack = classfile_read_16(&body);
    code->max_locals = classfile_read_16(&body);
    code->size = classfile_read_32(&body);
    if (code->size == 0 || code->size > CLASS_MAX_CODE_BYTES)
        classfile_malformed(&body, "%s has %u bytes of code, not 1 to 65535", method->name,
                            code->size);
    code->bytes = classfile_read_bytes(&body, code->size);
    code->handler_count = classfile_read_16(&body);
    code->handlers = classfile_read_bytes(&body, (size_t)code->handler_count * CLASS_HANDLER_BYTES);
    code->attributes = read_attributes(file, &body);
}

static size_t read_members(struct class_file *file, struct class_reader *reader, const char *part,
                           struct class_member **members) {
    reader->part = part;
    size_t count = classfile_read_16(reader);
    *members = allocate(file, count, sizeof **members);
    for (size_t i = 0; i < count && !file->problem.error; i++) {
        struct class_member *member = &(*members)[i];
        member->access = classfile_read_16(reader);
        member->name = classfile_read_text(file, reader);
        member->descriptor = classfile_read_text(file, reader);
        member->attributes = read_attributes(file, reader);
    }
    return count;
}

static void read_class_and_supertypes(struct class_file *file, struct class_reader *reader) {
    reader->part = "the class and its supertypes";
    classfile_read_16(reader); /* access */
    uint16_t index = classfile_read_16(reader);
    expect(file, reader, index, TAG_CLASS);
    file->name = classfile_class_name(file, index);
    index = classfile_read_16(reader);
    if (index && expect(file, reader, index, TAG_CLASS))
        file->superclass = classfile_class_name(file, index);
    file->interface_count = classfile_read_16(reader);
    file->interfaces = file->bytes + reader->position;
    for (size_t i = 0; i < file->interface_count && !file->problem.error; i++)
        expect(file, reader, classfile_read_16(reader), TAG_CLASS);
}

bool classfile_open(struct class_file *file, const uint8_t *bytes, size_t size) {
    *file = (struct class_file){.bytes = bytes, .size = size};
    struct class_reader reader = {&file->problem, bytes, .end = size, .part = "the header"};
    if (size < 4 || classfile_read_32(&reader) != CLASS_MAGIC)
        return classfile_fail(&file->problem, -EBADMSG,
                              "byte 0: this is not a class file; compile the source with javac");
    file->version = (uint16_t)classfile_read_32(&reader); /* the minor one comes first */
    if (!read_constant_pool(file, &reader))
        return false;
    read_class_and_supertypes(file, &reader);
    file->field_count = read_members(file, &reader, "the fields", &file->fields);
    file->method_count = read_members(file, &reader, "the methods", &file->methods);
    for (size_t i = 0; i < file->method_count && !file->problem.error; i++)
        read_code(file, &file->methods[i]);
    reader.part = "the attributes of the class";
    file->attributes = read_attributes(file, &reader);
    reader.item = reader.position;
    if (reader.position < size)
        classfile_malformed(&reader, "more bytes follow the end of the class");
    return !file->problem.error;
}

void classfile_close(struct class_file *file) {
    free(file->constants);
    free(file->fields);
    free(file->methods);
    free(file->texts);
}

/* Skips the values of an array, or the named ones of an annotation. */
static void skip_values(struct class_reader *reader, bool are_named, int depth) {
    if (depth > MAX_ANNOTATION_DEPTH)
        classfile_malformed(reader, "annotations nest more than %d deep", MAX_ANNOTATION_DEPTH);
    for (size_t count = classfile_read_16(reader); count > 0 && !reader->problem->error; count--) {
        classfile_read_bytes(reader, are_named ? 2 : 0);
        uint8_t tag = classfile_read_8(reader);
        classfile_read_bytes(reader, tag == 'e' ? 4 : tag == '[' ? 0 : 2);
        if (tag == '@' || tag == '[')
            skip_values(reader, tag == '@', depth + 1);
    }
}

bool classfile_has_annotation(const struct class_file *file, const struct class_member *member,
                              const char *type) {
    struct class_reader attributes = member->attributes, body;
    if (!classfile_next_attribute(file, &attributes, "RuntimeVisibleAnnotations", &body))
        return false;
    /* The JVM loads a class whose annotations are damaged, so that is no fault of the file. */
    struct class_problem ignored = {0};
    body.problem = &ignored;
    for (size_t count = classfile_read_16(&body); count > 0 && !ignored.error; count--) {
        if (strcmp(classfile_read_text(file, &body), type) == 0)
            return true;
        skip_values(&body, true, 0);
    }
    return false;
}

const char *classfile_skip_type(const char *descriptor) {
    descriptor += strspn(descriptor, "[");
    const char *last = *descriptor == 'L' ? strchr(descriptor, ';') : descriptor;
    return last && *last && strchr(";ZBCSIJFD", *last) ? last + 1 : NULL;
}
