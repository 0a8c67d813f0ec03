/* The layout of a class file: its header, fields, methods and their attributes. */
#include <errno.h>

#include "stubgen/interpreter/class_reader.h"

enum {
    MAX_CODE_BYTES = 65535,
    MAX_NAME_BYTES = 4096, /* of a member, so that its symbol fits every sink */
    HANDLER_BYTES = 8,
};

struct attribute {
    const char *name;
    struct class_reader body;
};

static bool next_attribute(struct class_reader *reader, uint16_t *remaining,
                           struct attribute *attribute) {
    if (*remaining == 0)
        return false;
    --*remaining;
    attribute->name = stubgen_java_read_text(reader);
    if (!stubgen_java_read_bytes(reader, stubgen_java_read_32(reader)))
        return false;
    attribute->body = *reader;
    attribute->body.position = reader->item;
    attribute->body.end = reader->position;
    attribute->body.in_attribute = true;
    return true;
}

/* Reads the count of attributes, and visits those with this name. */
#define FOR_EACH_ATTRIBUTE(reader, attribute, wanted)       \
    for (uint16_t remaining = stubgen_java_read_16(reader); \
         next_attribute(reader, &remaining, &(attribute));) \
        if (strcmp((attribute).name, wanted) == 0)

static const char *check_name_length(struct class_reader *reader, const char *name) {
    if (strnlen(name, MAX_NAME_BYTES + 1) > MAX_NAME_BYTES)
        stubgen_java_malformed(reader, "a name is longer than %d bytes", MAX_NAME_BYTES);
    return name;
}

static void read_constant_value(struct class_reader *reader, struct java_field *field) {
    const struct java_constant *value =
        java_constant(reader->loader->loaded, stubgen_java_read_16(reader));
    if (!field->is_static || field->type.element == STUB_TYPE_OBJECT)
        return;
    struct stub_java_type type = {stubgen_java_constant_type(value->tag), false};
    if (field->type.is_array || stubgen_java_tos_state(type) != stubgen_java_tos_state(field->type))
        stubgen_java_malformed(reader, "the value of %s has the wrong type", field->name);
    field->initial_bits = value->bits;
}

static void read_field(struct class_reader *reader, struct java_field *field) {
    uint16_t access = stubgen_java_read_16(reader);
    field->is_static = access & ACCESS_STATIC;
    field->is_final = access & ACCESS_FINAL;
    field->name = check_name_length(reader, stubgen_java_read_text(reader));
    field->descriptor = check_name_length(reader, stubgen_java_read_text(reader));
    const char *rest = field->descriptor;
    if (!stubgen_parse_type(&rest, false, &field->type) || *rest)
        stubgen_java_malformed(reader, "'%s' is not a valid field descriptor", field->descriptor);
    struct attribute attribute;
    FOR_EACH_ATTRIBUTE(reader, attribute, "ConstantValue") {
        read_constant_value(&attribute.body, field);
    }
}

static void read_lines(struct class_reader *reader, struct java_method *method) {
    size_t count = stubgen_java_read_16(reader);
    const uint8_t *bytes = stubgen_java_read_bytes(reader, 4 * count);
    method->lines = stubgen_java_allocate(reader->loader, count, sizeof *method->lines);
    method->line_count = method->lines ? count : 0;
    for (size_t i = 0; i < method->line_count; i++, bytes += 4)
        method->lines[i] = (struct java_line){big_endian_16(bytes), big_endian_16(bytes + 2)};
}

static void read_code(struct class_reader *reader, struct java_method *method) {
    method->max_stack = stubgen_java_read_16(reader);
    method->max_locals = stubgen_java_read_16(reader);
    if (method->max_locals < method->parameter_slots)
        stubgen_java_malformed(reader, "%s has fewer locals than parameters", method->public.name);
    method->code_size = stubgen_java_read_32(reader);
    if (method->code_size == 0 || method->code_size > MAX_CODE_BYTES)
        stubgen_java_malformed(reader, "%s has %u bytes of code, not 1 to 65535",
                               method->public.name, method->code_size);
    const uint8_t *code = stubgen_java_read_bytes(reader, method->code_size);
    method->code = stubgen_java_allocate(reader->loader, method->code_size, 1);
    if (!method->code)
        return;
    memcpy(method->code, code, method->code_size);

    size_t handler_count = stubgen_java_read_16(reader);
    const uint8_t *handlers = stubgen_java_read_bytes(reader, handler_count * HANDLER_BYTES);
    method->first_handler = handlers && handler_count ? big_endian_16(handlers + 4) : -1;
    struct attribute attribute;
    FOR_EACH_ATTRIBUTE(reader, attribute, "LineNumberTable") {
        read_lines(&attribute.body, method);
    }
}

static void read_method(struct class_reader *reader, struct java_method *method) {
    method->access = stubgen_java_read_16(reader);
    method->public.name = check_name_length(reader, stubgen_java_read_text(reader));
    method->public.descriptor = check_name_length(reader, stubgen_java_read_text(reader));
    if (!stubgen_java_parse_signature(reader->loader, &method->public))
        stubgen_java_malformed(reader, "'%s' is not a valid method descriptor",
                               method->public.descriptor);
    method->parameter_slots = stubgen_java_parameter_slots(&method->public);
    struct attribute attribute;
    FOR_EACH_ATTRIBUTE(reader, attribute, "Code") {
        read_code(&attribute.body, method);
    }
    if (!method->code && !(method->access & (ACCESS_NATIVE | ACCESS_ABSTRACT)))
        stubgen_java_malformed(reader, "%s has no code", method->public.name);
}

static void read_members(struct class_reader *reader) {
    struct class_loader *loader = reader->loader;
    struct stub_class *loaded = loader->loaded;
    reader->part = "the fields";
    loaded->field_count = stubgen_java_read_16(reader);
    loaded->fields = stubgen_java_allocate(loader, loaded->field_count, sizeof *loaded->fields);
    for (size_t i = 0; i < loaded->field_count && !loader->error; i++)
        read_field(reader, &loaded->fields[i]);

    reader->part = "the methods";
    loaded->method_count = stubgen_java_read_16(reader);
    loaded->methods = stubgen_java_allocate(loader, loaded->method_count, sizeof *loaded->methods);
    for (size_t i = 0; i < loaded->method_count && !loader->error; i++)
        read_method(reader, &loaded->methods[i]);
}

static void note_supertype(struct class_reader *reader, uint16_t index) {
    static const char jdk[] = "java/";
    struct stub_class *loaded = reader->loader->loaded;
    const char *name = stubgen_java_class_name(reader, index);
    if (!loaded->non_jdk_supertype && strncmp(name, jdk, strlen(jdk)) != 0)
        loaded->non_jdk_supertype = name;
}

static void read_class_and_supertypes(struct class_reader *reader) {
    reader->part = "the class and its supertypes";
    stubgen_java_read_16(reader); /* access */
    reader->loader->loaded->name =
        check_name_length(reader, stubgen_java_class_name(reader, stubgen_java_read_16(reader)));
    uint16_t superclass = stubgen_java_read_16(reader);
    if (superclass)
        note_supertype(reader, superclass);
    for (uint16_t interfaces = stubgen_java_read_16(reader); interfaces > 0; interfaces--)
        note_supertype(reader, stubgen_java_read_16(reader));
}

static bool begins_with(const uint8_t *bytes, size_t size, const char magic[static 4]) {
    return size >= 4 && memcmp(bytes, magic, 4) == 0;
}

bool stubgen_java_parse(struct class_loader *loader, const uint8_t *bytes, size_t size) {
    if (begins_with(bytes, size, "PK\3\4"))
        return stubgen_java_fail(loader, -EBADMSG,
                                 "byte 0: this is a jar; extract the class file from it");
    if (!begins_with(bytes, size, "\xca\xfe\xba\xbe"))
        return stubgen_java_fail(loader, -EBADMSG,
                                 "byte 0: this is not a class file; compile the source with javac");
    struct class_reader reader = {loader, bytes, .end = size, .part = "the header"};
    stubgen_java_read_bytes(&reader, 8); /* the magic and the version */
    if (!stubgen_java_read_constant_pool(&reader))
        return false;

    read_class_and_supertypes(&reader);
    read_members(&reader);

    reader.part = "the attributes of the class";
    struct attribute attribute;
    FOR_EACH_ATTRIBUTE(&reader, attribute, "SourceFile") {
        loader->loaded->source_file = stubgen_java_read_text(&attribute.body);
    }
    reader.item = reader.position;
    if (reader.position < size)
        stubgen_java_malformed(&reader, "more bytes follow the end of the class");
    return !loader->error;
}
