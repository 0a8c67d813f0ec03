/* Takes from a class file what the interpreter needs, and checks it. */
#include <errno.h>

#include "stubgen/interpreter/class.h"

enum {
    MAX_NAME_BYTES = 4096 /* of a member, so that its symbol fits every sink */
};

/* A class file spells a character above U+FFFF as two surrogates of three bytes each. */
static void join_surrogates(uint8_t *to) {
    const uint8_t *from = to, *end = to + strlen((char *)to);
    while (from < end) {
        if (end - from < 6 || from[0] != 0xed || from[1] >> 4 != 0xa || from[2] >> 6 != 2 ||
            from[3] != 0xed || from[4] >> 4 != 0xb || from[5] >> 6 != 2) {
            *to++ = *from++;
            continue;
        }
        int plane = (from[1] & 0xf) + 1, middle = from[2];
        *to++ = (uint8_t)(0xf0 | plane >> 2);
        *to++ = (uint8_t)(0x80 | (plane & 3) << 4 | (middle >> 2 & 0xf));
        *to++ = (uint8_t)(0x80 | (middle & 3) << 4 | (from[4] & 0xf));
        *to++ = from[5];
        from += 6;
    }
    *to = 0;
}

static const char *check_name_length(struct class_reader *reader, const char *name) {
    if (strnlen(name, MAX_NAME_BYTES + 1) > MAX_NAME_BYTES)
        classfile_malformed(reader, "a name is longer than %d bytes", MAX_NAME_BYTES);
    return name;
}

static void take_field(const struct class_file *file, const struct class_member *from,
                       struct java_field *field) {
    struct class_reader reader = from->attributes, body;
    field->is_static = from->access & ACCESS_STATIC;
    field->is_final = from->access & ACCESS_FINAL;
    field->name = check_name_length(&reader, from->name);
    field->descriptor = check_name_length(&reader, from->descriptor);
    const char *rest = field->descriptor;
    if (!stubgen_parse_type(&rest, false, &field->type) || *rest)
        classfile_malformed(&reader, "'%s' is not a valid field descriptor", field->descriptor);
    if (!field->is_static || field->type.element == STUB_TYPE_OBJECT ||
        !classfile_next_attribute(file, &reader, "ConstantValue", &body))
        return;
    const struct class_constant *value = classfile_constant(file, classfile_read_16(&body));
    struct stub_java_type type = {stubgen_java_constant_type(value->tag), false};
    if (field->type.is_array || stubgen_java_tos_state(type) != stubgen_java_tos_state(field->type))
        classfile_malformed(&body, "the value of %s has the wrong type", field->name);
    field->initial_bits = value->bits;
}

static void take_code(struct class_loader *loader, const struct class_file *file,
                      const struct class_code *code, struct java_method *method) {
    struct class_reader reader = code->attributes, body;
    method->max_stack = code->max_stack;
    method->max_locals = code->max_locals;
    if (method->max_locals < method->parameter_slots)
        classfile_malformed(&reader, "%s has fewer locals than parameters", method->public.name);
    method->code_size = code->size;
    method->code = stubgen_java_allocate(loader, code->size, 1);
    if (!method->code)
        return;
    memcpy(method->code, code->bytes, code->size);
    method->first_handler = code->handler_count ? big_endian_16(code->handlers + 4) : -1;
    if (!classfile_next_attribute(file, &reader, "LineNumberTable", &body))
        return;
    size_t count = classfile_read_16(&body);
    const uint8_t *bytes = classfile_read_bytes(&body, 4 * count);
    method->lines = bytes ? stubgen_java_allocate(loader, count, sizeof *method->lines) : NULL;
    method->line_count = method->lines ? count : 0;
    for (size_t i = 0; i < method->line_count; i++, bytes += 4)
        method->lines[i] = (struct java_line){big_endian_16(bytes), big_endian_16(bytes + 2)};
}

static void take_method(struct class_loader *loader, const struct class_file *file,
                        const struct class_member *from, struct java_method *method) {
    struct class_reader reader = from->attributes;
    method->access = from->access;
    method->public.name = check_name_length(&reader, from->name);
    method->public.descriptor = check_name_length(&reader, from->descriptor);
    if (!stubgen_java_parse_signature(loader, &method->public))
        classfile_malformed(&reader, "'%s' is not a valid method descriptor", from->descriptor);
    method->parameter_slots = stubgen_java_parameter_slots(&method->public);
    if (from->code.bytes)
        take_code(loader, file, &from->code, method);
    else if (!(method->access & (ACCESS_NATIVE | ACCESS_ABSTRACT)))
        classfile_malformed(&reader, "%s has no code", from->name);
}

static void note_supertype(struct stub_class *loaded, const char *name) {
    static const char jdk[] = "java/";
    if (name && !loaded->non_jdk_supertype && strncmp(name, jdk, strlen(jdk)) != 0)
        loaded->non_jdk_supertype = name;
}

static void take_class(struct class_loader *loader, struct class_file *file) {
    struct stub_class *loaded = loader->loaded;
    loaded->texts = file->texts;
    file->texts = NULL;
    loaded->constant_count = file->constant_count;
    loaded->field_count = file->field_count;
    loaded->method_count = file->method_count;
    loaded->constants =
        stubgen_java_allocate(loader, file->constant_count, sizeof *loaded->constants);
    loaded->fields = stubgen_java_allocate(loader, file->field_count, sizeof *loaded->fields);
    loaded->methods = stubgen_java_allocate(loader, file->method_count, sizeof *loaded->methods);
    if (loader->error)
        return;
    for (size_t i = 0; i < file->constant_count; i++) {
        const struct class_constant *from = &file->constants[i];
        if (from->text)
            join_surrogates((uint8_t *)from->text);
        loaded->constants[i] = (struct java_constant){from->tag, from->first, from->second,
                                                      from->bits, .text = from->text};
    }
    struct class_reader reader = file->attributes, body;
    loaded->name = check_name_length(&reader, file->name);
    note_supertype(loaded, file->superclass);
    for (size_t i = 0; i < file->interface_count; i++)
        note_supertype(loaded, classfile_class_name(file, big_endian_16(file->interfaces + 2 * i)));
    for (size_t i = 0; i < file->field_count && !file->problem.error; i++)
        take_field(file, &file->fields[i], &loaded->fields[i]);
    for (size_t i = 0; i < file->method_count && !file->problem.error && !loader->error; i++)
        take_method(loader, file, &file->methods[i], &loaded->methods[i]);
    if (classfile_next_attribute(file, &reader, "SourceFile", &body))
        loaded->source_file = classfile_read_text(file, &body);
}

bool stubgen_java_parse(struct class_loader *loader, const uint8_t *bytes, size_t size) {
    if (size >= 4 && memcmp(bytes, "PK\3\4", 4) == 0)
        return stubgen_java_fail(loader, -EBADMSG,
                                 "byte 0: this is a jar; extract the class file from it");
    struct class_file file;
    if (classfile_open(&file, bytes, size))
        take_class(loader, &file);
    if (file.problem.error)
        stubgen_java_fail(loader, file.problem.error, "%s", file.problem.text);
    classfile_close(&file);
    return !loader->error;
}
