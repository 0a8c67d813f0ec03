#include "v8/agent/positions.h"

#include "jvmti/agent/vector.h"
#include "v8/agent/layout.h"

static uint64_t read_varint(struct bytes *bytes) {
    uint64_t value = 0;
    for (int shift = 0; bytes->start < bytes->end && shift < 64; shift += 7) {
        value |= (uint64_t)(*bytes->start & 0x7f) << shift;
        if (*bytes->start++ < 0x80)
            break;
    }
    return value;
}

/* Each entry is two varints, which add to the last entry's. */
struct position_table positions_read(tagged table) {
    struct position_table entries = {0};
    uint32_t offset = 0;
    union {
        uint64_t bits;
        struct position position;
    } sum = {0};
    struct bytes bytes = heap_bytes(table);
    VECTOR_RESERVE(entries, (size_t)(bytes.end - bytes.start) / 2);
    while (bytes.start < bytes.end) {
        offset += (uint32_t)(read_varint(&bytes) >> layout.release.position_flag_bits);
        uint64_t zigzag = read_varint(&bytes);
        sum.bits += zigzag >> 1 ^ -(zigzag & 1);
        VECTOR_APPEND(entries, (struct position_entry){offset, sum.position});
    }
    return entries;
}
