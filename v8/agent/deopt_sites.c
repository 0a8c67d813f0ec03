#include "v8/agent/deopt_sites.h"

#include <string.h>

#include "perfmap/base/vector.h"
#include "v8/agent/layout.h"

enum {
    CODE_STREAM = 32,
    CODE_SIZES = 56, /* of its instructions, and of the tables behind them */
    STREAM_RELOCATIONS = 16,
    SHORT_STEP_BITS = 6,
};

enum relocation {
    CONSTANT_POOL = 15, /* this and the others up to NODE_ID carry a value */
    SCRIPT_OFFSET = 17,
    INLINING_ID,
    REASON,
    EXIT_NUMBER,
    NODE_ID,
    LONG_STEP,
};

static uint32_t take_backwards(struct bytes *bytes, size_t size) {
    uint32_t value = 0;
    for (size_t i = 0; i < size && bytes->end > bytes->start; i++)
        value |= (uint32_t) * --bytes->end << 8 * i;
    return value;
}

/* Relocations are stored from the end. Each steps on through the code. */
static struct position_table read_exits(struct bytes relocations) {
    struct position_table exits = {0};
    struct position_entry exit = {0};
    while (relocations.end > relocations.start) {
        uint32_t byte = take_backwards(&relocations, 1), mode = byte >> 2;
        if (byte % 4 != 3) {
            exit.offset += mode;
        } else if (mode == LONG_STEP) {
            for (int shift = SHORT_STEP_BITS, more = 1; more && shift < 32; shift += 7) {
                byte = take_backwards(&relocations, 1);
                exit.offset += (byte & 0x7f) << shift;
                more = byte >= 0x80;
            }
        } else {
            exit.offset += take_backwards(&relocations, 1);
            bool has_value = mode >= CONSTANT_POOL && mode <= NODE_ID;
            uint32_t value = take_backwards(&relocations, mode == REASON ? 1 : has_value * 4);
            if (mode == SCRIPT_OFFSET)
                exit.position.in_script = (value + 1) & 0x3fffffff;
            else if (mode == INLINING_ID)
                exit.position.inlining = (uint16_t)(value + 1);
            else if (mode == EXIT_NUMBER && (value != exits.count || !VECTOR_APPEND(exits, exit)))
                break;
        }
    }
    return exits;
}

static int compare(const void *one, const void *other) {
    const struct position_entry *a = one, *b = other;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* If the instruction that ends there leads to an exit. */
static void add_site(struct position_table *sites, const struct position_table *exits, uint32_t end,
                     uint32_t target) {
    const struct position_entry *exit = bsearch(&(struct position_entry){.offset = target},
                                                exits->items, exits->count, sizeof *exit, compare);
    if (exit && end && end <= exits->items->offset)
        VECTOR_APPEND(*sites, (struct position_entry){end - 1, exit->position});
}

/* The safepoint table pairs return addresses with exits. Its header gives its fields' widths. */
static void add_calls(struct position_table *sites, const struct position_table *exits,
                      struct bytes table) {
    struct {
        uint32_t slots, count;
        uint32_t has_exits : 1, registers_width : 3, offset_width : 3, number_width : 3;
        uint32_t tagged_slots;
    } header;
    if ((size_t)(table.end - table.start) < sizeof header)
        return;
    memcpy(&header, table.start, sizeof header);
    size_t width = header.offset_width;
    size_t stride = 2 * width + header.number_width + 1 + header.registers_width;
    if (!header.has_exits || width > sizeof(uint32_t) ||
        sizeof header + header.count * stride > (size_t)(table.end - table.start))
        return;
    for (size_t i = 0; i < header.count; i++) {
        const uint8_t *entry = table.start + sizeof header + i * stride;
        uint32_t return_offset = 0, behind_exit = 0;
        memcpy(&return_offset, entry, width);
        memcpy(&behind_exit, entry + width + header.number_width, width);
        add_site(sites, exits, return_offset, behind_exit - 1);
    }
}

#if defined(__x86_64__)
/* A loop polls for interrupts with `cmp byte [r13+N], 0; jne`, to a call behind the body. That call
 * has the loop's position, and keeps the loop's first and last instructions from its caller. */
static void add_poll(struct position_table *sites, size_t calls, const uint8_t *instructions,
                     uint32_t end, uint32_t target) {
    if (end < 11 || target <= end || memcmp(instructions + end - 11, "\x41\x80\x7d", 3) != 0 ||
        memcmp(instructions + end - 7, "\x00\x0f\x85", 3) != 0)
        return;
    size_t call = 0;
    while (call < calls && sites->items[call].offset < target)
        call++;
    if (call == calls)
        return;
    struct position_entry poll = {end - 1, sites->items[call].position};
    VECTOR_APPEND(*sites, poll);
}
#endif

/* Other bytes could pass for such a branch only if they also held the distance to an exit. */
static void add_checks(struct position_table *sites, const struct position_table *exits,
                       const uint8_t *instructions) {
#if defined(__x86_64__)
    size_t calls = sites->count;
    for (uint32_t end = 6; end <= exits->items->offset; end++) {
        if (instructions[end - 6] != 0x0f || instructions[end - 5] >> 4 != 8) /* jcc rel32 */
            continue;
        uint32_t distance;
        memcpy(&distance, instructions + end - 4, sizeof distance);
        add_site(sites, exits, end, end + distance);
        add_poll(sites, calls, instructions, end, end + distance);
    }
#else
    (void)sites, (void)exits, (void)instructions;
#endif
}

struct position_table deopt_sites_find(tagged code, const uint8_t *instructions, size_t size) {
    struct position_table sites = {0};
    tagged stream = heap_field(code, CODE_STREAM, layout.type.stream);
    struct position_table exits = read_exits(heap_bytes(heap_word(stream, STREAM_RELOCATIONS)));
    uint64_t sizes = heap_word(code, CODE_SIZES);
    if (exits.count && exits.items->offset <= size && (uint32_t)sizes == size) {
        const uint8_t *tables = instructions + size;
        add_calls(&sites, &exits, (struct bytes){tables, tables + (sizes >> 32)});
        add_checks(&sites, &exits, instructions);
    }
    free(exits.items);
    if (sites.count)
        qsort(sites.items, sites.count, sizeof *sites.items, compare);
    return sites;
}
