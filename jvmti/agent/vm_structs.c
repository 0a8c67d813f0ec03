#include "jvmti/agent/vm_structs.h"

#include <dlfcn.h>
#include <link.h>

#include "perfmap/base/vector.h"

#define SEGMENTS_MAX 8

/* Rows of `stride` bytes, up to one without a type. The other members are offsets into a row. */
static struct {
    uintptr_t rows, stride, type, name, type_of_member, is_static, offset, address;
} members;

static struct { uintptr_t rows, stride, type, size; } types;

static struct span constants[SEGMENTS_MAX];
static struct span variables;

static const struct {
    const char *symbol;
    uintptr_t *value;
} exports[] = {
    {"gHotSpotVMStructs", &members.rows},
    {"gHotSpotVMStructEntryArrayStride", &members.stride},
    {"gHotSpotVMStructEntryTypeNameOffset", &members.type},
    {"gHotSpotVMStructEntryFieldNameOffset", &members.name},
    {"gHotSpotVMStructEntryTypeStringOffset", &members.type_of_member},
    {"gHotSpotVMStructEntryIsStaticOffset", &members.is_static},
    {"gHotSpotVMStructEntryOffsetOffset", &members.offset},
    {"gHotSpotVMStructEntryAddressOffset", &members.address},
    {"gHotSpotVMTypes", &types.rows},
    {"gHotSpotVMTypeEntryArrayStride", &types.stride},
    {"gHotSpotVMTypeEntryTypeNameOffset", &types.type},
    {"gHotSpotVMTypeEntrySizeOffset", &types.size},
};

static uintptr_t word_at(uintptr_t address) {
    return vm_read(address, (struct vm_field){.width = sizeof(uintptr_t)});
}

static const char *string_at(uintptr_t address) {
    return (const char *)word_at(address);
}

static int record_segments(struct dl_phdr_info *object, size_t size, void *library_base) {
    (void)size;
    if (object->dlpi_addr != (uintptr_t)library_base)
        return 0;
    for (size_t i = 0, count = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        struct span span = {start, start + segment->p_memsz};
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_R))
            continue;
        if (segment->p_memsz > segment->p_filesz) /* it ends in .bss */
            variables = span;
        else if (!(segment->p_flags & PF_W) && count < SEGMENTS_MAX)
            constants[count++] = span;
    }
    return 1;
}

void vm_structs_open(JavaVM *vm) {
    Dl_info place;
    if (!dladdr((const void *)(*vm)->GetEnv, &place))
        return;
    void *library = dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return;
    dl_iterate_phdr(record_segments, place.dli_fbase);
    for (size_t i = 0; i < COUNT_OF(exports); i++) {
        const uintptr_t *value = dlsym(library, exports[i].symbol);
        if (!value) {
            members.rows = types.rows = 0;
            break;
        }
        *exports[i].value = *value;
    }
    dlclose(library);
}

bool vm_find_size(const char *type, size_t *size) {
    for (uintptr_t row = types.rows; row && string_at(row + types.type); row += types.stride) {
        if (strcmp(string_at(row + types.type), type) == 0) {
            *size = word_at(row + types.size);
            return true;
        }
    }
    return false;
}

static bool find_width(const char *type, size_t *width) {
    *width = sizeof(uintptr_t);
    if (!type || strchr(type, '*'))
        return true;
    static const char qualifier[] = "volatile ";
    if (strncmp(type, qualifier, strlen(qualifier)) == 0)
        type += strlen(qualifier);
    if (!vm_find_size(type, width))
        return false;
    /* Only the offset of an embedded object is of use. */
    if (*width > sizeof(uint64_t))
        *width = 0;
    return true;
}

bool vm_find_field(const char *type, const char *name, struct vm_field *field) {
    for (uintptr_t row = members.rows; row && string_at(row + members.type);
         row += members.stride) {
        if (strcmp(string_at(row + members.type), type) != 0 ||
            strcmp(string_at(row + members.name), name) != 0)
            continue;
        bool is_static = vm_read(row, (struct vm_field){members.is_static, sizeof(int32_t)});
        struct vm_field found = {word_at(row + (is_static ? members.address : members.offset)), 0};
        if (!find_width(string_at(row + members.type_of_member), &found.width))
            return false;
        *field = found;
        return true;
    }
    return false;
}

static uint64_t flag_value(const char *wanted, size_t width) {
    struct vm_field flags, count, name, address;
    size_t size;
    const char *type = vm_find_size("JVMFlag", &size) ? "JVMFlag" : "Flag"; /* in JDK 8 */
    if (!vm_find_field(type, "flags", &flags) || !vm_find_field(type, "numFlags", &count) ||
        !vm_find_field(type, "_name", &name) || !vm_find_field(type, "_addr", &address) ||
        !vm_find_size(type, &size))
        return 0;
    for (uint64_t i = 0; i < vm_read(0, count); i++) {
        uintptr_t flag = vm_read(0, flags) + i * size;
        const char *text = vm_constant_string(vm_read(flag, name));
        if (text && strcmp(text, wanted) == 0 && vm_read(flag, address))
            return vm_read(vm_read(flag, address), (struct vm_field){.width = width});
    }
    return 0;
}

bool vm_flag_is_on(const char *name) {
    return flag_value(name, sizeof(bool));
}

uint32_t vm_flag_number(const char *name) {
    return (uint32_t)flag_value(name, sizeof(uint32_t));
}

unsigned vm_major_version(void) {
    struct vm_field version;
    return vm_find_field("Abstract_VM_Version", "_vm_major_version", &version)
               ? (unsigned)vm_read(0, version)
               : 0;
}

const char *vm_constant_string(uintptr_t address) {
    for (size_t i = 0; i < SEGMENTS_MAX; i++)
        if (span_holds(constants[i], address))
            return (const char *)address;
    return NULL;
}

struct span vm_variables(void) {
    return variables;
}
