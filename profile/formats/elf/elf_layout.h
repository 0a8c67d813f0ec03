/* What the dynamic loader reads of an ELF file. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A loaded segment's part of the file, widened to whole pages as it is mapped. */
struct elf_segment {
    uint64_t address;
    uint64_t size;
    uint64_t offset;
    bool executable;
};

typedef struct elf_layout {
    GArray *segments; /* struct elf_segment, by address */
    bool stays;       /* a program, or a library that forbids its unloading */
    char *soname;     /* or NULL */
    GPtrArray *needed;
    uint64_t entry; /* of a program or the dynamic loader; else 0 */
    bool is_go;
    bool is_foreign; /* for another processor, such as a 32-bit one */
} ElfLayout;

/* Takes the descriptor over. Empty if that is -1, or the file is not ELF. */
struct elf_layout *elf_layout_read(int fd);
void elf_layout_free(struct elf_layout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfLayout, elf_layout_free)

/* The address at which the file's own tables put an offset. */
uint64_t elf_layout_address(const struct elf_layout *layout, uint64_t offset);

/* The first that has contents in the file, or NULL. */
Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);
