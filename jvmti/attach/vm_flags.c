#include "jvmti/attach/vm_flags.h"

#include <fcntl.h>
#include <gelf.h>
#include <string.h>
#include <unistd.h>

#include "base/proc_files.h"

#define ROWS_MAX 10000
#define BLOCK_SIZE 4096 /* no larger than a page, so a block is readable whole or not at all */
#define CACHED_BLOCKS 128
#define COUNTERS_MAX (2 << 20)
#define DISABLING_FLAG "DisableAttachMechanism"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

struct block {
    guint64 address;
    guint8 bytes[BLOCK_SIZE];
};

struct remote_vm {
    int memory_fd;
    Elf *libjvm;
    guint64 base;
    struct block *cache; /* a system call for each word would take longer than the attach */
};

/* 0 if it cannot be read. */
static guint8 byte_at(const struct remote_vm *vm, guint64 address) {
    struct block *block = &vm->cache[address / BLOCK_SIZE % CACHED_BLOCKS];
    guint64 start = address - address % BLOCK_SIZE;
    if (block->address != start &&
        pread(vm->memory_fd, block->bytes, BLOCK_SIZE, (off_t)start) != BLOCK_SIZE)
        memset(block->bytes, 0, BLOCK_SIZE);
    block->address = start;
    return block->bytes[address - start];
}

static guint64 word_at(const struct remote_vm *vm, guint64 address) {
    guint64 word;
    for (size_t i = 0; i < sizeof word; i++)
        ((guint8 *)&word)[i] = byte_at(vm, address + i);
    return word;
}

static bool points_to(const struct remote_vm *vm, guint64 address, const char *text) {
    for (guint64 at = word_at(vm, address); byte_at(vm, at) == (guint8)*text; at++, text++)
        if (!*text)
            return true;
    return false;
}

/* The value of the exported variable gHotSpot<table><suffix>. */
static guint64 exported(const struct remote_vm *vm, const char *table, const char *suffix) {
    g_autofree char *wanted = g_strconcat("gHotSpot", table, suffix, NULL);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(vm->libjvm, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
            continue;
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &symbol); i++)
            if (g_strcmp0(elf_strptr(vm->libjvm, header.sh_link, symbol.st_name), wanted) == 0)
                return word_at(vm, vm->base + symbol.st_value);
    }
    return 0;
}

/* A column of the row that describes the class of flags, or its member `field`. */
static guint64 describe(const struct remote_vm *vm, const char *field, const char *column) {
    const char *table = field ? "VMStruct" : "VMType";
    guint64 row = exported(vm, table, "s");
    guint64 stride = exported(vm, table, "EntryArrayStride");
    guint64 type = exported(vm, table, "EntryTypeNameOffset");
    guint64 name = exported(vm, table, "EntryFieldNameOffset");
    for (int i = 0; i < ROWS_MAX && word_at(vm, row + type); i++, row += stride)
        if ((!field || points_to(vm, row + name, field)) &&
            (points_to(vm, row + type, "JVMFlag") || points_to(vm, row + type, "Flag")))
            return word_at(vm, row + exported(vm, table, column));
    return 0;
}

enum flag_state vm_flag_read(const struct target *target, const char *name) {
    g_autofree char *memory = process_path(target->pid, "mem");
    SCOPED_FD memory_fd = open(memory, O_RDONLY | O_CLOEXEC);
    elf_version(EV_CURRENT);
    g_autoptr(Elf) libjvm = elf_begin(target->libjvm_fd, ELF_C_READ, NULL);
    g_autofree struct block *cache = g_new0(struct block, CACHED_BLOCKS);
    struct remote_vm vm = {memory_fd, libjvm, target->libjvm_base, cache};

    guint64 flag = word_at(&vm, describe(&vm, "flags", "EntryAddressOffset"));
    guint64 size = describe(&vm, NULL, "EntrySizeOffset");
    guint64 name_offset = describe(&vm, "_name", "EntryOffsetOffset");
    guint64 value_offset = describe(&vm, "_addr", "EntryOffsetOffset");
    for (int i = 0; i < ROWS_MAX && word_at(&vm, flag + name_offset); i++, flag += size)
        if (points_to(&vm, flag + name_offset, name))
            return byte_at(&vm, word_at(&vm, flag + value_offset)) ? FLAG_ON : FLAG_OFF;
    return FLAG_UNKNOWN;
}

/* The first character of this counter, which follows its name, is '0' if attaching is disabled. */
static enum flag_state disabled_in_counters(const struct target *target) {
    static const char name[] = "sun.rt.jvmCapabilities";
    g_autofree char *pattern = g_strdup_printf("*/hsperfdata_*/%d", target->identity.inner_pid);
    g_autoptr(GArray) mappings = process_mappings(target->pid, NULL);
    const struct process_mapping *mapping = find_mapping(mappings, pattern);
    SCOPED_FD fd = mapping ? process_open_mapped(target->pid, mapping, NULL) : -1;
    g_autofree char *counters = g_malloc0(COUNTERS_MAX + 1);
    ssize_t size = fd < 0 ? 0 : read(fd, counters, COUNTERS_MAX);
    const char *found = size > 0 ? memmem(counters, (size_t)size, name, sizeof name) : NULL;
    if (!found || !found[sizeof name])
        return FLAG_UNKNOWN;
    return found[sizeof name] == '0' ? FLAG_ON : FLAG_OFF;
}

static bool any_string_matches(pid_t pid, const char *file, const char *start, const char *option) {
    g_autofree char *pattern = g_strconcat(start, option, NULL);
    g_auto(GStrv) strings = process_strings(pid, file);
    for (char **string = strings; string && *string; string++)
        if (g_regex_match_simple(pattern, *string, G_REGEX_DOTALL | G_REGEX_RAW, 0))
            return true;
    return false;
}

static bool has_option(pid_t pid, const char *option) {
    return any_string_matches(pid, "cmdline", "^", option) ||
           any_string_matches(pid, "environ", "^_?(JDK_)?JAVA_(TOOL_)?OPTIONS=(.*[\\s'\"])?",
                              option);
}

static enum flag_state disabled_in_options(pid_t pid) {
    if (has_option(pid, "-XX:\\+" DISABLING_FLAG))
        return FLAG_ON;
    return has_option(pid, "(@|-XX:Flags=|-XX:VMOptionsFile=)") ? FLAG_UNKNOWN : FLAG_OFF;
}

enum flag_state vm_attach_disabled(const struct target *target) {
    return vm_flag_read(target, DISABLING_FLAG)
               ?: disabled_in_counters(target) ?: disabled_in_options(target->pid);
}
