#include "profile/formats/pprof/wire.h"

G_ALWAYS_INLINE static inline bool next_varint(struct wire *wire, uint64_t *value) {
    if (G_LIKELY(wire->at < wire->end && *wire->at < 0x80)) {
        *value = *wire->at++;
        return true;
    }
    uint64_t sum = 0;
    const uint8_t *at = wire->at;
    for (unsigned shift = 0; at < wire->end && shift < 64; shift += 7) {
        sum |= (uint64_t)(*at & 0x7f) << shift;
        if (*at++ < 0x80) {
            wire->at = at;
            *value = sum;
            return true;
        }
    }
    return false;
}

bool wire_next_varint(struct wire *wire, uint64_t *value) {
    return next_varint(wire, value);
}

G_ALWAYS_INLINE static inline bool next_field(struct wire *message, struct wire_field *field) {
    struct wire rest = *message;
    uint64_t tag, size = 0;
    if (!next_varint(&rest, &tag) || tag >> 3 == 0)
        return false;
    *field = (struct wire_field){tag >> 3, tag & 7, .bytes.at = rest.at};
    switch (field->type) {
    case WIRE_VARINT:
        if (!next_varint(&rest, &field->number))
            return false;
        break;
    case WIRE_BYTES:
        if (!next_varint(&rest, &size))
            return false;
        field->bytes.at = rest.at;
        break;
    case WIRE_FIXED64:
    case WIRE_FIXED32:
        size = field->type == WIRE_FIXED64 ? 8 : 4;
        break;
    default:
        return false;
    }
    if (size > wire_size(rest))
        return false;
    message->at = field->bytes.end = rest.at + size;
    return true;
}

bool wire_next_field(struct wire *message, struct wire_field *field) {
    return next_field(message, field);
}

bool wire_find_field(struct wire *message, enum pprof_field id, struct wire_field *field) {
    /* Copies stay in registers. */
    struct wire rest = *message;
    for (struct wire_field next; next_field(&rest, &next);) {
        if (next.id == id) {
            *message = rest;
            *field = next;
            return true;
        }
    }
    return false;
}

bool wire_is_whole(struct wire message) {
    for (struct wire_field field; next_field(&message, &field);)
        continue;
    return message.at == message.end;
}

uint64_t wire_number(struct wire message, enum pprof_field id) {
    for (struct wire_field field; next_field(&message, &field);)
        if (field.id == id)
            return field.number;
    return 0;
}

bool wire_numbers(struct wire message, enum pprof_field id, GArray *numbers, size_t most) {
    guint count = 0;
    for (struct wire_field field; wire_find_field(&message, id, &field);) {
        g_array_set_size(numbers, (guint)MIN(count + wire_size(field.bytes), most));
        while (count < numbers->len &&
               next_varint(&field.bytes, &g_array_index(numbers, uint64_t, count)))
            count++;
        if (field.bytes.at != field.bytes.end)
            return false;
    }
    g_array_set_size(numbers, count);
    return true;
}

void wire_put_varint(GString *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(out, (char)(value | 0x80));
    g_string_append_c(out, (char)value);
}

void wire_put_number(GString *out, enum pprof_field id, uint64_t value) {
    if (value == 0)
        return;
    wire_put_varint(out, id << 3 | WIRE_VARINT);
    wire_put_varint(out, value);
}

void wire_put_bytes(GString *out, enum pprof_field id, const char *bytes, size_t size) {
    wire_put_varint(out, id << 3 | WIRE_BYTES);
    wire_put_varint(out, size);
    g_string_append_len(out, bytes, (gssize)size);
}

void wire_put_message(GString *out, enum pprof_field id, GString *content) {
    wire_put_bytes(out, id, content->str, content->len);
    g_string_truncate(content, 0);
}
