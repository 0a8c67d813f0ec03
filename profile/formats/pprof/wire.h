/* Protocol Buffers' encoding, of which pprof needs only integers and byte strings. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "profile/formats/pprof/fields.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED32 = 5,
};

/* What is left to read of a message, a string or a list of numbers. */
struct wire {
    const uint8_t *at;
    const uint8_t *end;
};

static inline size_t wire_size(struct wire wire) {
    return (size_t)(wire.end - wire.at);
}

static inline struct wire wire_of(GBytes *bytes) {
    size_t size;
    const uint8_t *start = g_bytes_get_data(bytes, &size);
    return (struct wire){start, start + size};
}

struct wire_field {
    uint64_t id;
    enum wire_type type;
    uint64_t number; /* for WIRE_VARINT, and else 0 */
    struct wire bytes;
};

/* Each returns false, and stays where it is, at the end or at something broken. */
bool wire_next_varint(struct wire *wire, uint64_t *value);
bool wire_next_field(struct wire *message, struct wire_field *field);
bool wire_find_field(struct wire *message, enum pprof_field id, struct wire_field *field);

bool wire_is_whole(struct wire message);

/* 0 if the message lacks the field. */
uint64_t wire_number(struct wire message, enum pprof_field id);

/* Replaces an array of uint64_t with a repeated field's numbers, be they packed or not. Fails if
 * they are broken, or more than `most`. */
bool wire_numbers(struct wire message, enum pprof_field id, GArray *numbers, size_t most);

void wire_put_varint(GString *out, uint64_t value);
/* Writes nothing for 0, which is what a missing field means. */
void wire_put_number(GString *out, enum pprof_field id, uint64_t value);
void wire_put_bytes(GString *out, enum pprof_field id, const char *bytes, size_t size);
/* Empties `content`. */
void wire_put_message(GString *out, enum pprof_field id, GString *content);
