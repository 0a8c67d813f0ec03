#include "classfile/reader.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

bool classfile_fail(struct class_problem *problem, int error, const char *text) {
    if (!problem->error) {
        problem->error = error;
        snprintf(problem->text, sizeof problem->text, "%s", text);
    }
    return false;
}

bool classfile_malformed(struct class_reader *reader, const char *format, ...) {
    char text[sizeof reader->problem->text];
    int length = snprintf(text, sizeof text, "byte %zu, in %s: ", reader->item, reader->part);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + length, sizeof text - length, format, arguments);
    va_end(arguments);
    return classfile_fail(reader->problem, -EBADMSG, text);
}

const uint8_t *classfile_read_bytes(struct class_reader *reader, size_t size) {
    if (reader->problem->error)
        return NULL;
    reader->item = reader->position;
    if (size > reader->end - reader->position) {
        classfile_malformed(reader, "the %s ends too early",
                            reader->in_attribute ? "attribute" : "file");
        return NULL;
    }
    reader->position += size;
    return reader->file + reader->item;
}

uint8_t classfile_read_8(struct class_reader *reader) {
    const uint8_t *bytes = classfile_read_bytes(reader, 1);
    return bytes ? *bytes : 0;
}

uint16_t classfile_read_16(struct class_reader *reader) {
    const uint8_t *bytes = classfile_read_bytes(reader, 2);
    return bytes ? big_endian_16(bytes) : 0;
}

uint32_t classfile_read_32(struct class_reader *reader) {
    const uint8_t *bytes = classfile_read_bytes(reader, 4);
    return bytes ? big_endian_32(bytes) : 0;
}
