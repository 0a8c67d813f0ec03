#include "v8/agent/heap.h"

#include "v8/agent/layout.h"

#define TAG_MASK 3
#define WEAK_BIT 2
#define HEADER_ALIGNMENT 16
#define HEADER_MAX 128
/* The maps of V8's own types all lie in the first page of its read-only space. */
#define HEAP_PAGE_SIZE (256 << 10)

static const uint8_t *address_of(tagged object, int offset) {
    return (const uint8_t *)(object - OBJECT_TAG) + offset;
}

tagged heap_word(tagged object, int offset) {
    return object ? __atomic_load_n((const tagged *)address_of(object, offset), __ATOMIC_ACQUIRE)
                  : 0;
}

/* A weak reference that was cleared is a tag alone. */
static tagged as_object(tagged word) {
    return word & OBJECT_TAG && word > TAG_MASK ? word & ~(tagged)WEAK_BIT : 0;
}

static int type_of(tagged object) {
    return *(const uint16_t *)address_of(heap_word(object, 0), MAP_TYPE);
}

tagged heap_cast(tagged word, int type) {
    tagged object = as_object(word);
    return object && type_of(object) == type ? object : 0;
}

tagged heap_field(tagged object, int offset, int type) {
    return heap_cast(heap_word(object, offset), type);
}

int32_t heap_integer(tagged object, int offset) {
    tagged word = heap_word(object, offset);
    return (uint32_t)word ? 0 : (int32_t)(word >> SMI_SHIFT);
}

size_t heap_string_length(tagged object, int offset) {
    tagged string = as_object(heap_word(object, offset));
    return string && type_of(string) < FIRST_NONSTRING_TYPE
               ? *(const uint32_t *)address_of(string, STRING_LENGTH)
               : 0;
}

size_t heap_array_length(tagged array) {
    int32_t length = heap_integer(as_object(array), ARRAY_LENGTH);
    return length > 0 ? (size_t)length : 0;
}

const tagged *heap_array_start(tagged array) {
    return (const tagged *)address_of(array, ARRAY_START);
}

tagged heap_element(tagged array, size_t index) {
    return index < heap_array_length(array)
               ? heap_word(as_object(array), ARRAY_START + (int)(index * sizeof(tagged)))
               : 0;
}

struct bytes heap_bytes(tagged word) {
    tagged array = heap_cast(word, layout.type.trusted_bytes) ?: heap_cast(word, layout.type.bytes);
    if (!array)
        return (struct bytes){0};
    const uint8_t *start = address_of(array, ARRAY_START);
    return (struct bytes){start, start + heap_array_length(array)};
}

struct bytes heap_instructions(tagged bytecode) {
    const uint8_t *start = address_of(bytecode, layout.bytecode_start);
    return (struct bytes){start, start + heap_array_length(bytecode)};
}

tagged heap_bytecode_at(const uint8_t *start) {
    return heap_cast((tagged)start - layout.bytecode_start + OBJECT_TAG, layout.type.bytecode);
}

/* The header's size depends on the processor, so look for its map. */
tagged heap_code_at(const uint8_t *start, tagged function) {
    tagged known_map = heap_word(function, 0);
    for (int size = HEADER_ALIGNMENT; function && size <= HEADER_MAX; size += HEADER_ALIGNMENT) {
        tagged header = (tagged)start - size + OBJECT_TAG, map = heap_word(header, 0);
        if ((map ^ known_map) >= HEAP_PAGE_SIZE || map % sizeof(tagged) != OBJECT_TAG ||
            type_of(header) != layout.type.stream)
            continue;
        int offset = layout.release.stream_code;
        return offset ? heap_field(header, offset, layout.type.code) : header;
    }
    return 0;
}

tagged heap_bytecode_of(tagged function) {
    tagged baseline = heap_field(function, FUNCTION_DATA, layout.type.code);
    return baseline ? heap_field(baseline, layout.release.code_data, layout.type.bytecode)
                    : heap_field(function, FUNCTION_DATA, layout.type.bytecode);
}
