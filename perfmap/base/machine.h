/* All that the library knows about the processor. */
#pragma once

#include <elf.h>

#if defined(__x86_64__)
#define ELF_MACHINE EM_X86_64
#define RETURN_INSTRUCTION "\xc3"
/* What uprobes and debuggers write: an instruction of this size whose masked bits are these. */
#define BREAKPOINT_SIZE 1
#define BREAKPOINT_MASK 0xffU
#define BREAKPOINT_BITS 0xccU
/* The call has pushed this much. */
#define ENTRY_FRAME_SIZE 8
#elif defined(__aarch64__)
#define ELF_MACHINE EM_AARCH64
#define RETURN_INSTRUCTION "\xc0\x03\x5f\xd6"
#define BREAKPOINT_SIZE 4
#define BREAKPOINT_MASK 0xffe0001fU
#define BREAKPOINT_BITS 0xd4200000U
#define ENTRY_FRAME_SIZE 0
#else
#error "libperfmap supports x86-64 and AArch64"
#endif

static inline Elf64_Ehdr elf_header(Elf64_Half type) {
    return (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = type,
        .e_machine = ELF_MACHINE,
        .e_version = EV_CURRENT,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
    };
}
