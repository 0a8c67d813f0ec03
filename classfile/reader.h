/* A cursor over a class file. After the first error every read gives zero. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(at) __attribute__((format(printf, (at), (at) + 1)))

/* The first error sticks. */
struct class_problem {
    int error; /* a negative errno, or 0 */
    char text[512];
};

struct class_reader {
    struct class_problem *problem;
    const uint8_t *file;
    size_t position;
    size_t end;
    size_t item;      /* where the latest read began */
    const char *part; /* for messages: "the constant pool" */
    bool in_attribute;
};

static inline uint16_t big_endian_16(const uint8_t *bytes) {
    return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

static inline uint32_t big_endian_32(const uint8_t *bytes) {
    return (uint32_t)big_endian_16(bytes) << 16 | big_endian_16(bytes + 2);
}

/* Both return false. The second puts the offset of the latest read into the message. */
bool classfile_fail(struct class_problem *problem, int error, const char *text);
PRINTF_LIKE(2) bool classfile_malformed(struct class_reader *reader, const char *format, ...);

/* NULL after an error. */
const uint8_t *classfile_read_bytes(struct class_reader *reader, size_t size);
uint8_t classfile_read_8(struct class_reader *reader);
uint16_t classfile_read_16(struct class_reader *reader);
uint32_t classfile_read_32(struct class_reader *reader);
