/* Another JIT in the same program, with strong definitions of gdb's two symbols. */
#include <elf.h>
#include <stddef.h>

struct entry {
    struct entry *next, *previous;
    const void *object;
    uint64_t size;
};

struct descriptor {
    uint32_t version, action;
    struct entry *relevant, *first;
} __jit_debug_descriptor = {.version = 1};

void __jit_debug_register_code(void);
__attribute__((noinline)) void __jit_debug_register_code(void) {
    __asm__ volatile("" ::: "memory");
}

#if defined(__x86_64__)
#define MACHINE EM_X86_64
#else
#define MACHINE EM_AARCH64
#endif

static const struct object {
    Elf64_Ehdr header;
    Elf64_Shdr sections[4];
    Elf64_Sym symbols[2];
    char names[32];
} object = {
    .header = {.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
               .e_type = ET_EXEC,
               .e_machine = MACHINE,
               .e_version = EV_CURRENT,
               .e_shoff = offsetof(struct object, sections),
               .e_ehsize = sizeof(Elf64_Ehdr),
               .e_shentsize = sizeof(Elf64_Shdr),
               .e_shnum = 4,
               .e_shstrndx = 2},
    .sections = {[1] = {1, SHT_NOBITS, SHF_ALLOC | SHF_EXECINSTR, 0x10000, .sh_size = 16},
                 [2] = {.sh_type = SHT_STRTAB,
                        .sh_offset = offsetof(struct object, names),
                        .sh_size = 32},
                 [3] = {.sh_type = SHT_SYMTAB,
                        .sh_offset = offsetof(struct object, symbols),
                        .sh_size = 2 * sizeof(Elf64_Sym),
                        .sh_link = 2,
                        .sh_info = 1,
                        .sh_entsize = sizeof(Elf64_Sym)}},
    .symbols = {[1] = {7, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0, 1, 0x10000, 16}},
    .names = "\0.text\0of_the_other_jit",
};

__attribute__((constructor)) static void register_function(void) {
    static struct entry entry = {.object = &object, .size = sizeof object};
    __jit_debug_descriptor = (struct descriptor){1, 1, &entry, &entry};
    __jit_debug_register_code();
}
