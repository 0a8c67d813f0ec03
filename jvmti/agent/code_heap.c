#include "jvmti/agent/code_heap.h"

#include "jvmti/agent/stub_names.h"

/* A heap's segment map has a byte for each segment: a distance back towards its block's start. */
#define SEGMENT_FREE 0xff
#define NORMAL_ENTRY (-1) /* the bytecode index of a method that is not entered in a loop */

static struct {
    struct vm_field only_heap, heaps, heap_count, heap_array;
    struct vm_field memory, segment_map, segment_shift, low, high;
    struct vm_field block_length, block_used, name, data_offset;
    struct vm_field tier, entry_index, method;
    struct vm_field verified_entry, code_offset, verified_offset;
    struct vm_field frame_size, frame_complete, original_pc, osr_entry;
    struct vm_field stubs, exception_handler, deopt_handler, handle_deopt_handler;
    size_t block_size, blob_size;
    bool known, compilations_known, frames_known;
} layout;

static bool find_method_field(const char *const *names, struct vm_field *field) {
    for (; *names; names++)
        if (vm_find_field("nmethod", *names, field) ||
            vm_find_field("CompiledMethod", *names, field))
            return true;
    return false;
}

/* JDK 26 has no handler of its own for the calls of method handles. */
static bool find_frame_fields(void) {
    find_method_field(
        PATTERNS("_deopt_mh_handler_offset", "_deopt_mh_handler_begin", "_deoptimize_mh_offset"),
        &layout.handle_deopt_handler);
    return vm_find_field("CodeBlob", "_frame_size", &layout.frame_size) &&
           vm_find_field("CodeBlob", "_frame_complete_offset", &layout.frame_complete) &&
           vm_find_field("nmethod", "_orig_pc_offset", &layout.original_pc) &&
           vm_find_field("nmethod", "_osr_entry_point", &layout.osr_entry) &&
           vm_find_field("nmethod", "_stub_offset", &layout.stubs) &&
           vm_find_field("nmethod", "_exception_offset", &layout.exception_handler) &&
           find_method_field(PATTERNS("_deopt_handler_entry_offset", "_deopt_handler_offset",
                                      "_deopt_handler_begin", "_deoptimize_offset"),
                             &layout.deopt_handler);
}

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
    find_method_field(PATTERNS("_method"), &layout.method);
    layout.frames_known = find_frame_fields();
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

/* 0 behind the last. */
static uintptr_t heap_at(size_t index) {
    if (!layout.known)
        return 0;
    if (layout.only_heap.width)
        return index == 0 ? vm_read(0, layout.only_heap) : 0;
    uintptr_t heaps = vm_read(0, layout.heaps);
    if (!heaps || index >= vm_read(heaps, layout.heap_count))
        return 0;
    return ((const uintptr_t *)vm_read(heaps, layout.heap_array))[index];
}

bool code_heap_find(uintptr_t address, struct blob *blob) {
    for (uintptr_t i = 0, heap; (heap = heap_at(i)); i++)
        if (find_in_heap(heap, address, blob))
            return true;
    return false;
}

bool code_heap_any(blob_test *test, void *context) {
    for (uintptr_t i = 0, heap; (heap = heap_at(i)); i++) {
        struct span memory = committed(heap + layout.memory.offset);
        uintptr_t segment_size = (uintptr_t)1 << vm_read(heap, layout.segment_shift);
        struct blob blob;
        for (uintptr_t address = memory.start; address < memory.end;) {
            bool found = find_in_heap(heap, address, &blob);
            if (found && test(&blob, context))
                return true;
            address = found ? blob.block.end : address + segment_size;
        }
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
    compilation->method = vm_read(blob->object, layout.method);
    compilation->on_stack_replacement =
        (int32_t)vm_read(blob->object, layout.entry_index) != NORMAL_ENTRY;
    compilation->verified_entry = layout.verified_offset.width
                                      ? blob->object + vm_read(blob->object, layout.code_offset) +
                                            vm_read(blob->object, layout.verified_offset)
                                      : vm_read(blob->object, layout.verified_entry);
    return true;
}

static uint32_t offset_in(struct span code, uintptr_t address) {
    return span_holds(code, address) ? (uint32_t)(address - code.start) : UINT32_MAX;
}

/* By the version, such a field is an address or an offset from the blob. */
static uint32_t read_offset(const struct blob *blob, struct span code, struct vm_field field) {
    uintptr_t origin = field.width == sizeof(uintptr_t) ? 0 : blob->object;
    return offset_in(code, origin + vm_read(blob->object, field));
}

bool blob_method_layout(const struct blob *blob, uintptr_t start, struct method_layout *method) {
    struct compilation compilation;
    if (!layout.frames_known || !blob_compilation(blob, &compilation))
        return false;
    struct span code = {start, blob->code_end};
    *method = (struct method_layout){
        .verified_entry = offset_in(code, compilation.verified_entry),
        .osr_entry = compilation.on_stack_replacement ? read_offset(blob, code, layout.osr_entry)
                                                      : UINT32_MAX,
        .frame_complete = offset_in(code, start + vm_read(blob->object, layout.frame_complete)),
        .stubs = read_offset(blob, code, layout.stubs),
        .exception_handler = read_offset(blob, code, layout.exception_handler),
        .deopt_handlers = {read_offset(blob, code, layout.deopt_handler),
                           read_offset(blob, code, layout.handle_deopt_handler)},
        .frame_size = (int32_t)(vm_read(blob->object, layout.frame_size) * WORD_SIZE),
        .original_pc = (int32_t)vm_read(blob->object, layout.original_pc),
        .is_native = compilation.tier == 0,
    };
    return true;
}
