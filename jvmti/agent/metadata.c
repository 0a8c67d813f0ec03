#include "jvmti/agent/metadata.h"

#include <fcntl.h>
#include <unistd.h>

#define BLOCK_SIZE 1024 /* lies within a page, and fits any pipe */
#define BLOCKS 32
#define ACC_ABSTRACT 0x400
#define HAS_LINE_TABLE 1
#define LINE_ESCAPE 0xff
#define FIRST_JDK_WITHOUT_ZERO_BYTES 20
#define LOADER_WORDS_SEARCHED 24
/* A list that is freed while it is read may lead in a circle. */
#define CLASSES_MAX (1 << 20)

static struct {
    struct vm_field methods, pool_of_class, loader, next_class, first_class, layout_helper;
    struct vm_field array_length, array_items;
    struct vm_field access, constant_part, pool, words, flags, bytecode_size;
    struct vm_field name_index, signature_index;
    struct vm_field holder, symbol_length, symbol_text, may_be_redefined;
    size_t method_size, constant_part_size, pool_size;
    unsigned least_byte; /* in a compressed number */
} layout;

/* The kernel copies what is written to a pipe, and fails where a load would fault. Unlike
 * /proc/self/mem and process_vm_readv, no sandbox forbids that. */
static struct {
    bool is_on;
    int pipe[2];
    uintptr_t addresses[BLOCKS];
    uint8_t blocks[BLOCKS][BLOCK_SIZE];
} guard;

/* JDK 8 keeps the loader in InstanceKlass's table, and does not name the link in front of it. */
static bool find_class_list(void) {
    vm_find_field("ClassLoaderData", "_klasses", &layout.first_class);
    if (vm_find_field("Klass", "_class_loader_data", &layout.loader))
        return vm_find_field("Klass", "_next_link", &layout.next_class);
    if (!vm_find_field("InstanceKlass", "_class_loader_data", &layout.loader))
        return false;
    layout.next_class = layout.loader;
    layout.next_class.offset -= sizeof(uintptr_t);
    return true;
}

bool metadata_open(jvmtiEnv *jvmti) {
    jint version = 0;
    (*jvmti)->GetVersionNumber(jvmti, &version);
    layout.least_byte = (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR >=
                        FIRST_JDK_WITHOUT_ZERO_BYTES;
    return find_class_list() && vm_find_field("InstanceKlass", "_methods", &layout.methods) &&
           vm_find_field("InstanceKlass", "_constants", &layout.pool_of_class) &&
           vm_find_field("Klass", "_layout_helper", &layout.layout_helper) &&
           vm_find_field("Array<Klass*>", "_length", &layout.array_length) &&
           vm_find_field("Array<Method*>", "_data", &layout.array_items) &&
           vm_find_field("Method", "_access_flags", &layout.access) &&
           vm_find_field("Method", "_constMethod", &layout.constant_part) &&
           vm_find_field("ConstMethod", "_constants", &layout.pool) &&
           vm_find_field("ConstMethod", "_constMethod_size", &layout.words) &&
           (vm_find_field("ConstMethod", "_flags", &layout.flags) ||
            vm_find_field("ConstMethod", "_flags._flags", &layout.flags)) &&
           vm_find_field("ConstMethod", "_code_size", &layout.bytecode_size) &&
           vm_find_field("ConstMethod", "_name_index", &layout.name_index) &&
           vm_find_field("ConstMethod", "_signature_index", &layout.signature_index) &&
           vm_find_field("ConstantPool", "_pool_holder", &layout.holder) &&
           vm_find_field("Symbol", "_length", &layout.symbol_length) &&
           vm_find_field("Symbol", "_body", &layout.symbol_text) &&
           vm_find_field("JvmtiExport", "_can_hotswap_or_post_breakpoint",
                         &layout.may_be_redefined) &&
           vm_find_size("Method", &layout.method_size) &&
           vm_find_size("ConstMethod", &layout.constant_part_size) &&
           vm_find_size("ConstantPool", &layout.pool_size);
}

uint32_t metadata_method_size(void) {
    return (uint32_t)layout.method_size;
}

bool metadata_may_be_redefined(void) {
    return vm_read(0, layout.may_be_redefined);
}

uintptr_t metadata_loader_of(uintptr_t klass) {
    return vm_read(klass, layout.loader);
}

bool metadata_guard(void) {
    memset(guard.addresses, 0xff, sizeof guard.addresses);
    return guard.is_on = pipe2(guard.pipe, O_CLOEXEC | O_NONBLOCK) == 0;
}

void metadata_unguard(void) {
    if (guard.is_on) {
        close(guard.pipe[0]);
        close(guard.pipe[1]);
    }
    guard.is_on = false;
}

static void copy_through(const int pipe[2], uintptr_t address, void *out, size_t size) {
    if (write(pipe[1], (const void *)address, size) <= 0 ||
        read(pipe[0], out, size) != (ssize_t)size)
        memset(out, 0, size);
}

uint64_t metadata_peek(uintptr_t object, struct vm_field field) {
    uint64_t value = 0;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return 0;
    copy_through(ends, object + field.offset, &value, field.width);
    close(ends[0]);
    close(ends[1]);
    return value;
}

static const uint8_t *guarded_block(uintptr_t address) {
    size_t slot = address / BLOCK_SIZE % BLOCKS;
    uint8_t *block = guard.blocks[slot];
    if (guard.addresses[slot] != address) {
        guard.addresses[slot] = address;
        copy_through(guard.pipe, address, block, BLOCK_SIZE);
    }
    return block;
}

static uint8_t get_byte(uintptr_t address) {
    return guard.is_on ? guarded_block(address & -BLOCK_SIZE)[address % BLOCK_SIZE]
                       : *(const uint8_t *)address;
}

static uint64_t get(uintptr_t object, struct vm_field field) {
    if (!guard.is_on)
        return vm_read(object, field);
    uint64_t value = 0;
    for (size_t i = field.width; i-- > 0;)
        value = value << 8 | get_byte(object + field.offset + i);
    return value;
}

static uintptr_t get_word(uintptr_t array, size_t index) {
    return get(array, (struct vm_field){index * sizeof(uintptr_t), sizeof(uintptr_t)});
}

/* Where the tables do not name the head of the list, it is the word that leads back to the loader.
 */
static uintptr_t first_class_of(uintptr_t loader) {
    if (layout.first_class.width)
        return get(loader, layout.first_class);
    for (size_t i = 0; i < LOADER_WORDS_SEARCHED; i++)
        if (get(get_word(loader, i), layout.loader) == loader)
            return get_word(loader, i);
    return 0;
}

/* An old version stays in its loader's list, and its constant pool still names the class. */
void metadata_list_old_versions(uintptr_t loader, version_list *versions) {
    uintptr_t klass = first_class_of(loader);
    for (size_t i = 0; klass && i < CLASSES_MAX; i++, klass = get(klass, layout.next_class)) {
        bool is_array = (int32_t)get(klass, layout.layout_helper) < 0;
        uintptr_t holder = is_array ? klass : get(get(klass, layout.pool_of_class), layout.holder);
        if (holder != klass)
            VECTOR_APPEND(*versions, (struct class_version){klass, holder});
    }
}

uintptr_t metadata_holder_of(uintptr_t method) {
    return get(get(get(method, layout.constant_part), layout.pool), layout.holder);
}

size_t metadata_count_methods(uintptr_t klass) {
    uintptr_t methods = get(klass, layout.methods);
    size_t count = methods ? get(methods, layout.array_length) : 0;
    /* A class file has 16 bits for the count, and so have the methods that the JVM adds. */
    return count <= 2 * UINT16_MAX ? count : 0;
}

uintptr_t metadata_method_at(uintptr_t klass, size_t index) {
    return get_word(get(klass, layout.methods) + layout.array_items.offset, index);
}

static uintptr_t symbol_of(uintptr_t method, struct vm_field index) {
    uintptr_t constant_part = get(method, layout.constant_part);
    return get_word(get(constant_part, layout.pool) + layout.pool_size, get(constant_part, index));
}

static char *read_symbol(uintptr_t symbol, char text[JAVA_NAME_SIZE]) {
    size_t length = get(symbol, layout.symbol_length);
    length = length < JAVA_NAME_SIZE ? length : JAVA_NAME_SIZE - 1;
    for (size_t i = 0; i < length; i++)
        text[i] = (char)get_byte(symbol + layout.symbol_text.offset + i);
    text[length] = '\0';
    return text;
}

bool metadata_are_namesakes(uintptr_t klass, size_t index, size_t other) {
    uintptr_t name = symbol_of(metadata_method_at(klass, index), layout.name_index);
    return name && name == symbol_of(metadata_method_at(klass, other), layout.name_index);
}

const char *metadata_descriptor(uintptr_t method) {
    static char text[JAVA_NAME_SIZE];
    return read_symbol(symbol_of(method, layout.signature_index), text);
}

bool metadata_read_method(struct class_version version, size_t index, struct method_metadata *out) {
    out->address = metadata_method_at(version.klass, index);
    if (metadata_holder_of(out->address) != version.holder ||
        get(out->address, layout.access) & ACC_ABSTRACT)
        return false;

    read_symbol(symbol_of(out->address, layout.name_index), out->name);
    uintptr_t constant_part = get(out->address, layout.constant_part);
    out->bytecode = constant_part + layout.constant_part_size;
    out->bytecode_size = (uint32_t)get(constant_part, layout.bytecode_size);
    out->line_table = out->line_table_end = 0;
    if (get(constant_part, layout.flags) & HAS_LINE_TABLE) {
        out->line_table = out->bytecode + out->bytecode_size;
        out->line_table_end = constant_part + get(constant_part, layout.words) * sizeof(uintptr_t);
    }
    return *out->name;
}

static uint8_t next_byte(struct span *stream) {
    return stream->start < stream->end ? get_byte(stream->start++) : 0;
}

/* Pack200's UNSIGNED5: a byte from 192 up says that another follows, worth 64 times as much. The
 * lowest bit of the sum is the sign. */
static uint32_t next_difference(struct span *stream) {
    uint32_t sum = 0;
    for (unsigned shift = 0; shift <= 24; shift += 6) {
        uint32_t byte = next_byte(stream);
        sum += (byte - layout.least_byte) << shift;
        if (byte < 192)
            break;
    }
    return (sum >> 1) ^ -(sum & 1);
}

/* A byte holds five bits to add to the bytecode index, and three to add to the line. */
void metadata_read_lines(const struct method_metadata *method, const char *file, line_list *lines) {
    struct span stream = {method->line_table, method->line_table_end};
    struct perfmap_line line = {.file = file};
    for (uint8_t byte; (byte = next_byte(&stream)) != 0;) {
        line.offset += byte == LINE_ESCAPE ? next_difference(&stream) : byte >> 3;
        line.line += byte == LINE_ESCAPE ? next_difference(&stream) : byte & 7;
        if (line.offset >= method->bytecode_size || !VECTOR_APPEND(*lines, line))
            return;
    }
}
