#include "stubgen/interpreter/class_reader.h"

#include <errno.h>
#include <stdarg.h>

bool stubgen_java_malformed(struct class_reader *reader, const char *format, ...) {
    char reason[sizeof(struct stub_problem)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    return stubgen_java_fail(reader->loader, -EBADMSG, "byte %zu, in %s: %s", reader->item,
                             reader->part, reason);
}

const uint8_t *stubgen_java_read_bytes(struct class_reader *reader, size_t size) {
    reader->item = reader->position;
    if (size > reader->end - reader->position)
        stubgen_java_malformed(reader, "the %s ends too early",
                               reader->in_attribute ? "attribute" : "file");
    if (reader->loader->error)
        return NULL;
    reader->position += size;
    return reader->file + reader->item;
}

uint16_t stubgen_java_read_16(struct class_reader *reader) {
    const uint8_t *bytes = stubgen_java_read_bytes(reader, 2);
    return bytes ? big_endian_16(bytes) : 0;
}

uint32_t stubgen_java_read_32(struct class_reader *reader) {
    const uint8_t *bytes = stubgen_java_read_bytes(reader, 4);
    return bytes ? big_endian_32(bytes) : 0;
}

/* A class file spells a character above U+FFFF as two surrogates of three bytes each. */
static void join_surrogates(uint8_t *to, const uint8_t *from, const uint8_t *end) {
    while (from < end) {
        if (end - from < 6 || from[0] != 0xed || from[1] >> 4 != 0xa || from[2] >> 6 != 2 ||
            from[3] != 0xed || from[4] >> 4 != 0xb || from[5] >> 6 != 2) {
            *to++ = *from++;
            continue;
        }
        int plane = (from[1] & 0xf) + 1;
        *to++ = (uint8_t)(0xf0 | plane >> 2);
        *to++ = (uint8_t)(0x80 | (plane & 3) << 4 | (from[2] >> 2 & 0xf));
        *to++ = (uint8_t)(0x80 | (from[2] & 3) << 4 | (from[4] & 0xf));
        *to++ = from[5];
        from += 6;
    }
}

static const char *read_utf8(struct class_reader *reader) {
    uint16_t length = stubgen_java_read_16(reader);
    const uint8_t *bytes = stubgen_java_read_bytes(reader, length);
    if (bytes && memchr(bytes, 0, length))
        stubgen_java_malformed(reader, "a UTF-8 constant contains a zero byte");
    char *text = stubgen_java_allocate(reader->loader, length + 1U, 1);
    if (text)
        join_surrogates((uint8_t *)text, bytes, bytes + length);
    return text;
}

static void read_constant(struct class_reader *reader, struct java_constant *constant) {
    const uint8_t *tag = stubgen_java_read_bytes(reader, 1);
    constant->file_offset = (uint32_t)reader->item;
    constant->tag = tag ? *tag : TAG_UNUSABLE;
    switch (constant->tag) {
    case TAG_UTF8:
        constant->text = read_utf8(reader);
        break;
    case TAG_LONG:
    case TAG_DOUBLE:
        constant->bits = (uint64_t)stubgen_java_read_32(reader) << 32;
        __attribute__((fallthrough));
    case TAG_INTEGER:
    case TAG_FLOAT:
        constant->bits |= stubgen_java_read_32(reader);
        break;
    case TAG_FIELD:
    case TAG_METHOD:
    case TAG_INTERFACE_METHOD:
    case TAG_NAME_AND_TYPE:
    case TAG_DYNAMIC:
    case TAG_INVOKE_DYNAMIC:
        constant->first = stubgen_java_read_16(reader);
        constant->second = stubgen_java_read_16(reader);
        break;
    case TAG_CLASS:
    case TAG_STRING:
    case TAG_METHOD_TYPE:
    case TAG_MODULE:
    case TAG_PACKAGE:
        constant->first = stubgen_java_read_16(reader);
        break;
    case TAG_METHOD_HANDLE:
        stubgen_java_read_bytes(reader, 3);
        break;
    default:
        stubgen_java_malformed(reader, "unknown constant tag %u", constant->tag);
    }
}

static const struct java_constant *expect(struct class_reader *reader, uint16_t index,
                                          enum constant_tag tag) {
    const struct java_constant *constant = java_constant(reader->loader->loaded, index);
    if (constant->tag != tag)
        stubgen_java_malformed(reader, "constant %u is not a %s entry", index,
                               tag == TAG_UTF8    ? "Utf8"
                               : tag == TAG_CLASS ? "Class"
                                                  : "NameAndType");
    return reader->loader->error ? NULL : constant;
}

static void check_references(struct class_reader *reader, const struct java_constant *constant) {
    reader->item = constant->file_offset;
    if (constant->tag >= TAG_FIELD && constant->tag <= TAG_INTERFACE_METHOD) {
        expect(reader, constant->first, TAG_CLASS);
        expect(reader, constant->second, TAG_NAME_AND_TYPE);
    } else if (constant->tag == TAG_NAME_AND_TYPE) {
        expect(reader, constant->first, TAG_UTF8);
        expect(reader, constant->second, TAG_UTF8);
    } else if (constant->tag == TAG_CLASS || constant->tag == TAG_STRING) {
        expect(reader, constant->first, TAG_UTF8);
    }
}

bool stubgen_java_read_constant_pool(struct class_reader *reader) {
    struct class_loader *loader = reader->loader;
    reader->part = "the constant pool";
    size_t count = stubgen_java_read_16(reader);
    if (count == 0)
        stubgen_java_malformed(reader, "its count is zero");
    struct java_constant *constants = stubgen_java_allocate(loader, count, sizeof *constants);
    if (!constants)
        return false;
    loader->loaded->constants = constants;
    loader->loaded->constant_count = count;
    for (size_t i = 1; i < count && !loader->error; i++) {
        read_constant(reader, &constants[i]);
        i += constants[i].tag == TAG_LONG || constants[i].tag == TAG_DOUBLE;
    }
    for (size_t i = 1; i < count && !loader->error; i++)
        check_references(reader, &constants[i]);
    return !loader->error;
}

const char *stubgen_java_read_text(struct class_reader *reader) {
    const struct java_constant *constant = expect(reader, stubgen_java_read_16(reader), TAG_UTF8);
    return constant ? constant->text : "";
}

const char *stubgen_java_class_name(struct class_reader *reader, uint16_t index) {
    const struct java_constant *constant = expect(reader, index, TAG_CLASS);
    return constant ? java_constant(reader->loader->loaded, constant->first)->text : "";
}
