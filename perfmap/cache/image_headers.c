/* The first page of an image. It has no build id, because perf would cache a stale copy by that. */
#include <errno.h>
#include <stdatomic.h>

#include "perfmap/base/machine.h"
#include "perfmap/base/vector.h"
#include "perfmap/cache/image.h"
#include "perfmap/debug/dwarf_lines.h"
#include "perfmap/debug/unwind.h"

struct headers {
    Elf64_Ehdr file;
    Elf64_Phdr load, eh_frame_hdr;
    Elf64_Shdr sections[SECTION_COUNT];
    uint8_t abbreviations[DWARF_ABBREV_SIZE];
    char section_names[128];
};

static const struct {
    const char *name;
    Elf64_Word type;
    Elf64_Xword flags, alignment;
} kinds[SECTION_COUNT] = {
    [SECTION_NULL] = {"", SHT_NULL, 0, 0},
    [SECTION_TEXT] = {".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, 64},
    [SECTION_EH_FRAME_HDR] = {".eh_frame_hdr", SHT_PROGBITS, SHF_ALLOC, 4},
    [SECTION_EH_FRAME] = {".eh_frame", SHT_PROGBITS, SHF_ALLOC, 8},
    [SECTION_SYMTAB] = {".symtab", SHT_SYMTAB, 0, 8},
    [SECTION_STRTAB] = {".strtab", SHT_STRTAB, 0, 1},
    [SECTION_DEBUG_INFO] = {".debug_info", SHT_PROGBITS, 0, 1},
    [SECTION_DEBUG_LINE] = {".debug_line", SHT_PROGBITS, 0, 1},
    [SECTION_DEBUG_ABBREV] = {".debug_abbrev", SHT_PROGBITS, 0, 1},
    [SECTION_SHSTRTAB] = {".shstrtab", SHT_STRTAB, 0, 1},
};

static void describe_sections(const struct image *image, struct headers *headers) {
    char *name = headers->section_names;
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        struct area area = i < GROWING_SECTIONS ? image->areas[i] : (struct area){0};
        headers->sections[i] = (Elf64_Shdr){
            .sh_name = (Elf64_Word)(name - headers->section_names),
            .sh_type = kinds[i].type,
            .sh_flags = kinds[i].flags,
            .sh_addr = kinds[i].flags & SHF_ALLOC ? area.offset : 0,
            .sh_offset = area.offset,
            .sh_size = area.size,
            .sh_addralign = kinds[i].alignment,
        };
        name = stpcpy(name, kinds[i].name) + 1;
    }
    headers->sections[SECTION_SYMTAB].sh_link = SECTION_STRTAB;
    headers->sections[SECTION_SYMTAB].sh_info = 1; /* the first symbol that is not local */
    headers->sections[SECTION_SYMTAB].sh_entsize = sizeof(Elf64_Sym);
    headers->sections[SECTION_DEBUG_ABBREV].sh_offset = offsetof(struct headers, abbreviations);
    headers->sections[SECTION_DEBUG_ABBREV].sh_size = sizeof headers->abbreviations;
    headers->sections[SECTION_SHSTRTAB].sh_offset = offsetof(struct headers, section_names);
    headers->sections[SECTION_SHSTRTAB].sh_size = sizeof headers->section_names;
}

static int write_table_header(struct image *image) {
    const struct area *table = &image->areas[SECTION_EH_FRAME_HDR];
    SCOPED_BUFFER bytes = {0};
    pm_unwind_add_table_header(&bytes,
                               (int64_t)(image->areas[SECTION_EH_FRAME].offset - table->offset), 0);
    int error = bytes.failed ? -ENOMEM : image_allocate(image, SECTION_EH_FRAME_HDR, bytes.size);
    return error ?: pm_file_write_all(&image->file, bytes.bytes, bytes.size, (off_t)table->offset);
}

int pm_image_write_headers(struct image *image) {
    image->areas[SECTION_EH_FRAME_HDR].size = EH_FRAME_HDR_SIZE;
    image->areas[SECTION_EH_FRAME].size = sizeof(uint32_t); /* the zero word at its end */
    image->areas[SECTION_SYMTAB].size = sizeof(Elf64_Sym);
    image->areas[SECTION_STRTAB].size = 1;
    size_t loaded = image->areas[SECTION_SYMTAB].offset;
    size_t table = image->areas[SECTION_EH_FRAME_HDR].offset;

    struct headers headers;
    memset(&headers, 0, sizeof headers);
    headers.file = elf_header(ET_DYN);
    headers.file.e_phoff = offsetof(struct headers, load);
    headers.file.e_phentsize = sizeof(Elf64_Phdr);
    headers.file.e_phnum = 2;
    headers.file.e_shoff = offsetof(struct headers, sections);
    headers.file.e_shnum = SECTION_COUNT;
    headers.file.e_shstrndx = SECTION_SHSTRTAB;
    headers.load = (Elf64_Phdr){PT_LOAD, PF_R | PF_X, 0, 0, 0, loaded, loaded, image->page_size};
    headers.eh_frame_hdr = (Elf64_Phdr){
        PT_GNU_EH_FRAME, PF_R, table, table, table, EH_FRAME_HDR_SIZE, EH_FRAME_HDR_SIZE, 4};
    memcpy(headers.abbreviations, pm_dwarf_abbrev, sizeof headers.abbreviations);
    describe_sections(image, &headers);

    image_set_disk_bytes(image, image->page_size);
    if (pm_file_check_space(&image->file, image->page_size) < 0)
        return -ENOSPC;
    return pm_file_write_zeros(&image->file, image->page_size, 0)
               ?: pm_file_write_all(&image->file, &headers, sizeof headers, 0)
                      ?: write_table_header(image);
}

static void store(Elf64_Xword *place, size_t size) {
    atomic_store_explicit((_Atomic Elf64_Xword *)place, size, memory_order_release);
}

/* A section's size is stored before the sizes of those that refer to it. */
void pm_image_publish_sizes(struct image *image) {
    static const enum section order[] = {
        SECTION_TEXT,       SECTION_EH_FRAME, SECTION_EH_FRAME_HDR, SECTION_DEBUG_LINE,
        SECTION_DEBUG_INFO, SECTION_STRTAB,   SECTION_SYMTAB,
    };
    struct headers *headers = (struct headers *)image->writable;
    for (size_t i = 0; i < COUNT_OF(order); i++)
        store(&headers->sections[order[i]].sh_size, image->areas[order[i]].size);
    store(&headers->eh_frame_hdr.p_memsz, image->areas[SECTION_EH_FRAME_HDR].size);
    store(&headers->eh_frame_hdr.p_filesz, image->areas[SECTION_EH_FRAME_HDR].size);
}

void pm_image_allow_erased_symbols(struct image *image) {
    struct headers *headers = (struct headers *)image->writable;
    headers->sections[SECTION_SYMTAB].sh_info = (Elf64_Word)image_symbol_count(image);
}
