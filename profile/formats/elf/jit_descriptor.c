/* Every mapped file is searched, so this reads the names of only a few symbols: those of variables
 * with the descriptor's size. */
#include "profile/formats/elf/jit_descriptor.h"

#include <string.h>
#include <unistd.h>

#include "profile/formats/elf/elf_layout.h"
#include "profile/formats/file_window.h"

#define DESCRIPTOR_SIZE 24

static size_t section_index(Elf *elf, const char *name) {
    GElf_Shdr header;
    return elf_ndxscn(elf_section_named(elf, name, &header));
}

static uint64_t find_in_table(int fd, Elf *elf, const GElf_Shdr *table) {
    GElf_Shdr strings;
    if (!gelf_getshdr(elf_getscn(elf, table->sh_link), &strings))
        return 0;
    /* C++ has thousands of constants of that size there. */
    size_t constants = section_index(elf, ".data.rel.ro");
    struct file_window window = {.fd = fd};
    uint64_t address = 0;
    Elf64_Sym symbol;
    for (uint64_t at = 0; !address && at < table->sh_size &&
                          file_window_copy(&window, table->sh_offset + at, &symbol, sizeof symbol);
         at += sizeof symbol) {
        char name[sizeof JIT_DESCRIPTOR];
        if (symbol.st_size == DESCRIPTOR_SIZE && ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT &&
            symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != constants &&
            pread(fd, name, sizeof name, (off_t)(strings.sh_offset + symbol.st_name)) ==
                sizeof name &&
            memcmp(name, JIT_DESCRIPTOR, sizeof name) == 0)
            address = symbol.st_value;
    }
    file_window_drop(&window);
    return address;
}

uint64_t jit_descriptor_find(int fd) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    uint64_t address = 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         !address && gelf_getclass(elf) == ELFCLASS64 && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_DYNSYM || header.sh_type == SHT_SYMTAB))
            address = find_in_table(fd, elf, &header);
    elf_end(elf);
    return address;
}
