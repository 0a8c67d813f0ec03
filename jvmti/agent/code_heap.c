#include "jvmti/agent/code_heap.h"

/* A heap's segment map has a byte for each segment: a distance back towards its block's start. */
#define SEGMENT_FREE 0xff
#define NORMAL_ENTRY (-1) /* the bytecode index of a method that is not entered in a loop */

static struct {
    struct vm_field only_heap, heaps, heap_count, heap_array;
    struct vm_field memory, segment_map, segment_shift, low, high;
    struct vm_field block_length, block_used, name, data_offset;
    struct vm_field tier, entry_index;
    struct vm_field verified_entry, code_offset, verified_offset;
    size_t block_size, blob_size;
    bool known, compilations_known;
} layout;

/* JDK 8 has one heap. Later JDKs have an array, whose base class was renamed after 11. */
static bool find_heaps(void) {
    return vm_find_field("CodeCache", "_heap", &layout.only_heap) ||
           (vm_find_field("CodeCache", "_heaps", &layout.heaps) &&
            (vm_find_field("GrowableArrayBase", "_len", &layout.heap_count) ||
             vm_find_field("GenericGrowableArray", "_len", &layout.heap_count)) &&
            vm_find_field("GrowableArray<int>", "_data", &layout.heap_array));
}

void code_heap_open(void) {
    layout.known = find_heaps() && vm_find_field("CodeHeap", "_memory", &layout.memory) &&
                   vm_find_field("CodeHeap", "_segmap", &layout.segment_map) &&
                   vm_find_field("CodeHeap", "_log2_segment_size", &layout.segment_shift) &&
                   vm_find_field("VirtualSpace", "_low", &layout.low) &&
                   vm_find_field("VirtualSpace", "_high", &layout.high) &&
                   vm_find_field("HeapBlock::Header", "_length", &layout.block_length) &&
                   vm_find_field("HeapBlock::Header", "_used", &layout.block_used) &&
                   vm_find_field("CodeBlob", "_name", &layout.name) &&
                   vm_find_field("CodeBlob", "_data_offset", &layout.data_offset) &&
                   vm_find_size("HeapBlock", &layout.block_size) &&
                   vm_find_size("CodeBlob", &layout.blob_size);
    layout.compilations_known = vm_find_field("nmethod", "_comp_level", &layout.tier) &&
                                vm_find_field("nmethod", "_entry_bci", &layout.entry_index);
    /* An address in JDK 17, and an offset in JDK 25. A field that is not there has no width. */
    if (!vm_find_field("nmethod", "_verified_entry_point", &layout.verified_entry) &&
        vm_find_field("CodeBlob", "_code_offset", &layout.code_offset))
        vm_find_field("nmethod", "_verified_entry_offset", &layout.verified_offset);
}

bool code_heap_is_known(void) {
    return layout.known;
}

static struct span committed(uintptr_t space) {
    return (struct span){vm_read(space, layout.low), vm_read(space, layout.high)};
}

static bool find_in_heap(uintptr_t heap, uintptr_t address, struct blob *blob) {
    struct span memory = committed(heap + layout.memory.offset);
    struct span map = committed(heap + layout.segment_map.offset);
    uint64_t shift = vm_read(heap, layout.segment_shift);
    size_t segment = (address - memory.start) >> shift;
    if (!span_holds(memory, address) || !span_holds(map, map.start + segment))
        return false;
    const volatile uint8_t *steps = (const uint8_t *)map.start;
    for (uint8_t step; (step = steps[segment]) != 0; segment -= step)
        if (step == SEGMENT_FREE || step > segment)
            return false;

    uintptr_t block = memory.start + (segment << shift);
    blob->object = block + layout.block_size;
    if (blob->object + layout.blob_size > memory.end || !vm_read(block, layout.block_used))
        return false;
    blob->block = (struct span){block, block + (vm_read(block, layout.block_length) << shift)};
    blob->code_end = blob->object + vm_read(blob->object, layout.data_offset);
    const char *name = vm_constant_string(vm_read(blob->object, layout.name));
    blob->name = name ? name : "";
    return span_holds(blob->block, address) && blob->block.end <= memory.end &&
           blob->code_end <= blob->block.end;
}

bool code_heap_find(uintptr_t address, struct blob *blob) {
    if (!layout.known)
        return false;
    if (layout.only_heap.width)
        return find_in_heap(vm_read(0, layout.only_heap), address, blob);
    uintptr_t heaps = vm_read(0, layout.heaps);
    for (uint64_t i = 0; heaps && i < vm_read(heaps, layout.heap_count); i++) {
        const uintptr_t *array = (const uintptr_t *)vm_read(heaps, layout.heap_array);
        if (find_in_heap(array[i], address, blob))
            return true;
    }
    return false;
}

bool blob_is_method(const struct blob *blob) {
    return strcmp(blob->name, "nmethod") == 0 || strcmp(blob->name, "native nmethod") == 0;
}

bool blob_compilation(const struct blob *blob, struct compilation *compilation) {
    if (!layout.compilations_known || !blob_is_method(blob))
        return false;
    compilation->tier = (unsigned)vm_read(blob->object, layout.tier);
    compilation->on_stack_replacement =
        (int32_t)vm_read(blob->object, layout.entry_index) != NORMAL_ENTRY;
    compilation->verified_entry = layout.verified_offset.width
                                      ? blob->object + vm_read(blob->object, layout.code_offset) +
                                            vm_read(blob->object, layout.verified_offset)
                                      : vm_read(blob->object, layout.verified_entry);
    return true;
}
