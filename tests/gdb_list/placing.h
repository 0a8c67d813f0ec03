#pragma once

#include <elf.h>
#include <glib.h>
#include <string.h>

/* Gives a compiler's object the load addresses that a JIT would. */
static inline void place_sections(uint8_t *bytes, size_t size) {
    Elf64_Ehdr header = {0};
    memcpy(&header, bytes, MIN(size, sizeof header));
    Elf64_Shdr section;
    for (uint64_t at = header.e_shoff; at < size && size - at >= sizeof section;
         at += sizeof section) {
        memcpy(&section, bytes + at, sizeof section);
        if (section.sh_flags & SHF_ALLOC && !section.sh_addr)
            section.sh_addr = 0x7f0000000000 + section.sh_offset;
        memcpy(bytes + at, &section, sizeof section);
    }
}
