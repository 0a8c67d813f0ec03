/* A cursor over a class file. After the first error every read gives zero. */
#pragma once

#include "stubgen/interpreter/class.h"

struct class_reader {
    struct class_loader *loader;
    const uint8_t *file;
    size_t position;
    size_t end;
    size_t item;      /* where the latest read began */
    const char *part; /* for messages: "the constant pool" */
    bool in_attribute;
};

/* Fails with the offset of the latest read in the message. Returns false. */
PRINTF_LIKE(2) bool stubgen_java_malformed(struct class_reader *reader, const char *format, ...);

/* NULL after an error. */
const uint8_t *stubgen_java_read_bytes(struct class_reader *reader, size_t size);
uint16_t stubgen_java_read_16(struct class_reader *reader);
uint32_t stubgen_java_read_32(struct class_reader *reader);

bool stubgen_java_read_constant_pool(struct class_reader *reader);
/* Each returns the text of a constant: empty after an error. The first reads its index. */
const char *stubgen_java_read_text(struct class_reader *reader);
const char *stubgen_java_class_name(struct class_reader *reader, uint16_t index);
