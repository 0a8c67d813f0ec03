#include "v8/agent/positions.h"

#include "perfmap/base/vector.h"
#include "v8/agent/bytecodes.h"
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

/* Each entry is two varints, which add to the last entry's. Offsets begin at -1, which in bytecode
 * stands for the function's entry. */
struct position_table positions_read(tagged table) {
    struct position_table entries = {0};
    int64_t offset = -1;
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
        VECTOR_APPEND(entries,
                      (struct position_entry){offset < 0 ? 0 : (uint32_t)offset, sum.position});
    }
    return entries;
}

/* The code's table has the size of its prologue, and then of each bytecode's instructions. */
struct position_table positions_of_baseline(tagged code, tagged bytecode) {
    struct position_table table =
        positions_read(heap_word(bytecode, layout.release.bytecode_positions));
    struct bytes sizes = heap_bytes(heap_word(code, layout.release.code_positions));
    struct bytes instructions = heap_instructions(bytecode);
    size_t next = table.count && !table.items->offset; /* the entry's position keeps the prologue */
    uint32_t pc = (uint32_t)read_varint(&sizes);
    const uint8_t *at = instructions.start;
    for (size_t size; at < instructions.end && sizes.start < sizes.end &&
                      (size = bytecode_size(at, instructions.end));
         at += size) {
        for (; next < table.count && table.items[next].offset == at - instructions.start; next++)
            table.items[next].offset = pc;
        pc += (uint32_t)read_varint(&sizes);
    }
    if (at != instructions.end || sizes.start != sizes.end || next != table.count)
        table.count = 0;
    return table;
}
