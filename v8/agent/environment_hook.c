#include "v8/agent/environment_hook.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void (*on_environment)(void);

static ssize_t hooked_readlink(const char *path, char *buffer, size_t size) {
    if (strcmp(path, "/proc/self/exe") == 0)
        on_environment();
    return readlink(path, buffer, size);
}

struct library {
    uintptr_t inside; /* an address that identifies it */
    uintptr_t base;
    const ElfW(Dyn) * dynamic;
    uintptr_t read_only_start, read_only_end; /* the pages that were sealed after relocation */
};

static uintptr_t page_of(uintptr_t address) {
    return address & -(uintptr_t)getpagesize();
}

static int find_library(struct dl_phdr_info *info, size_t size, void *context) {
    (void)size;
    struct library *wanted = context, library = {.inside = wanted->inside, .base = info->dlpi_addr};
    bool found = false;
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        found |= segment->p_type == PT_LOAD && library.inside - start < segment->p_memsz;
        if (segment->p_type == PT_DYNAMIC)
            library.dynamic = (const ElfW(Dyn) *)start;
        if (segment->p_type == PT_GNU_RELRO) {
            library.read_only_start = page_of(start);
            library.read_only_end = page_of(start + segment->p_memsz);
        }
    }
    if (found)
        *wanted = library;
    return found;
}

/* 0 if it has no such entry. */
static uintptr_t dynamic_value(const struct library *library, ElfW(Sxword) tag) {
    for (const ElfW(Dyn) *entry = library->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* glibc adds the base itself, where the section is writable. */
static const void *dynamic_table(const struct library *library, ElfW(Sxword) tag) {
    uintptr_t address = dynamic_value(library, tag);
    return (const void *)(address < library->base ? library->base + address : address);
}

static void patch(const struct library *library, uintptr_t slot) {
    bool is_sealed = slot >= library->read_only_start && slot < library->read_only_end;
    if (is_sealed && mprotect((void *)page_of(slot), 1, PROT_READ | PROT_WRITE) != 0)
        return;
    *(typeof(readlink) **)slot = hooked_readlink;
    if (is_sealed)
        mprotect((void *)page_of(slot), 1, PROT_READ);
}

static void patch_table(const struct library *library, ElfW(Sxword) table_tag,
                        ElfW(Sxword) size_tag, size_t first) {
    const ElfW(Rela) *table = dynamic_table(library, table_tag);
    const ElfW(Sym) *symbols = dynamic_table(library, DT_SYMTAB);
    const char *strings = dynamic_table(library, DT_STRTAB);
    for (size_t i = first; i < dynamic_value(library, size_tag) / sizeof *table; i++) {
        uint64_t type = ELF64_R_TYPE(table[i].r_info);
        bool is_slot = type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
                       type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
        if (is_slot &&
            strcmp(strings + symbols[ELF64_R_SYM(table[i].r_info)].st_name, "readlink") == 0)
            patch(library, library->base + table[i].r_offset);
    }
}

void environment_hook_install(void (*hook)(void)) {
    on_environment = hook;
    struct library libuv = {.inside = (uintptr_t)dlsym(RTLD_DEFAULT, "uv_exepath")};
    if (!libuv.inside || !dl_iterate_phdr(find_library, &libuv))
        return;
    patch_table(&libuv, DT_JMPREL, DT_PLTRELSZ, 0);
    patch_table(&libuv, DT_RELA, DT_RELASZ, dynamic_value(&libuv, DT_RELACOUNT));
}
