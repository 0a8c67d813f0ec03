#include "perfmap/object/elf_file.h"

#include <errno.h>
#include <stdlib.h>

#include "perfmap/base/machine.h"
#include "perfmap/debug/dwarf_cursor.h"

static int read_sections(struct elf_file *elf, struct cursor file) {
    Elf64_Ehdr header, ours = elf_header(ET_REL);
    struct cursor table = file;
    cursor_copy(&table, &header, sizeof header);
    table = cursor_from(file, header.e_shoff);
    if (memcmp(header.e_ident, ours.e_ident, EI_OSABI) != 0 || header.e_machine != ours.e_machine ||
        header.e_type < ET_REL || header.e_type > ET_DYN ||
        header.e_shentsize != sizeof(Elf64_Shdr) || header.e_shstrndx >= header.e_shnum ||
        header.e_shnum >= SHN_LORESERVE || header.e_shnum > table.left / sizeof(Elf64_Shdr))
        return -ENOEXEC;
    elf->is_relocatable = header.e_type == ET_REL;
    elf->sections = calloc(header.e_shnum, sizeof *elf->sections);
    if (!elf->sections)
        return -ENOMEM;
    elf->section_count = header.e_shnum;
    for (size_t i = 0; i < elf->section_count; i++) {
        struct elf_section *section = &elf->sections[i];
        cursor_copy(&table, &section->header, sizeof section->header);
        struct cursor rest = cursor_from(file, section->header.sh_offset);
        if (section->header.sh_type != SHT_NOBITS)
            section->bytes = cursor_take(&rest, section->header.sh_size);
        if (section->bytes.overrun)
            return -ENOEXEC;
    }
    for (size_t i = 0; i < elf->section_count; i++) {
        struct elf_section *section = &elf->sections[i];
        section->name = string_in(elf->sections[header.e_shstrndx].bytes, section->header.sh_name);
        if (!section->name)
            return -ENOEXEC;
        if (section->header.sh_type == SHT_SYMTAB ||
            (section->header.sh_type == SHT_DYNSYM && !elf->symbols))
            elf->symbols = section;
    }
    if (!elf->symbols || elf->symbols->header.sh_link >= elf->section_count)
        return -ENOEXEC;
    elf->symbol_count = elf->symbols->bytes.left / sizeof(Elf64_Sym);
    return 0;
}

bool pm_elf_symbol(const struct elf_file *elf, size_t index, struct elf_symbol *out) {
    if (index >= elf->symbol_count)
        return false;
    Elf64_Sym entry;
    memcpy(&entry, elf->symbols->bytes.at + index * sizeof entry, sizeof entry);
    *out = (struct elf_symbol){
        .entry = entry,
        .name = string_in(elf->sections[elf->symbols->header.sh_link].bytes, entry.st_name)};
    if (entry.st_shndx == SHN_UNDEF || entry.st_shndx >= SHN_LORESERVE)
        return out->name;
    if (entry.st_shndx >= elf->section_count)
        return false;
    out->section = &elf->sections[entry.st_shndx];
    out->offset =
        entry.st_value + (elf->is_relocatable ? 0 : elf->bias - out->section->header.sh_addr);
    return out->name;
}

/* Names may share their bytes, so a small damaged object could make sorting them take hours. */
static bool has_plausible_names(const struct elf_file *elf, size_t file_size) {
    uint64_t total = 0, limit = 8 * (uint64_t)file_size;
    for (size_t i = 0; i < elf->section_count && total <= limit; i++)
        total += strlen(elf->sections[i].name);
    struct elf_symbol symbol;
    for (size_t i = 0; total <= limit && pm_elf_symbol(elf, i, &symbol); i++)
        total += strlen(symbol.name);
    return total <= limit;
}

/* A section or a symbol, by which a caller may place a section. */
struct anchor {
    const char *name;
    struct elf_section *section;
    uint64_t offset;
};

static int by_name(const void *a, const void *b) {
    return strcmp(((const struct anchor *)a)->name, ((const struct anchor *)b)->name);
}

static size_t list_anchors(const struct elf_file *elf, struct anchor *anchors) {
    size_t count = 0;
    for (size_t i = 1; i < elf->section_count; i++)
        anchors[count++] = (struct anchor){elf->sections[i].name, &elf->sections[i], 0};
    struct elf_symbol symbol;
    for (size_t i = 0; pm_elf_symbol(elf, i, &symbol); i++)
        if (symbol.section && ELF64_ST_TYPE(symbol.entry.st_info) != STT_SECTION)
            anchors[count++] = (struct anchor){symbol.name, symbol.section, symbol.offset};
    qsort(anchors, count, sizeof *anchors, by_name);
    return count;
}

static int place(const struct elf_file *elf, const struct perfmap_section *given,
                 const struct anchor *anchors, size_t count) {
    struct anchor wanted = {.name = given->name};
    const struct anchor *found = &wanted;
    if (given->index) {
        if (given->index >= elf->section_count)
            return -ENOENT;
        wanted.section = &elf->sections[given->index];
    } else {
        if (!given->name)
            return -EINVAL;
        if (!(found = bsearch(&wanted, anchors, count, sizeof *anchors, by_name)))
            return -ENOENT;
        if ((found > anchors && !by_name(found - 1, found)) ||
            (found + 1 < anchors + count && !by_name(found + 1, found)))
            return -EINVAL;
    }
    /* References into a debug section are offsets, also where a loader has copied it. */
    if (found->section->header.sh_flags & SHF_ALLOC)
        found->section->header.sh_addr =
            given->address ? (uintptr_t)given->address - found->offset : 0;
    return 0;
}

static int place_sections(const struct elf_file *elf, const struct perfmap_object *object) {
    if (!object->sections || !elf->is_relocatable)
        return -EINVAL;
    struct anchor *anchors = calloc(elf->section_count + elf->symbol_count, sizeof *anchors);
    if (!anchors)
        return -ENOMEM;
    size_t count = list_anchors(elf, anchors);
    int error = 0;
    for (size_t i = 0; i < object->section_count && !error; i++)
        error = place(elf, &object->sections[i], anchors, count);
    free(anchors);
    return error;
}

int pm_elf_open(struct elf_file *elf, const struct perfmap_object *object) {
    *elf = (struct elf_file){0};
    int error = object->elf ? read_sections(elf, (struct cursor){object->elf, object->elf_size, 0})
                            : -EINVAL;
    if (error || !has_plausible_names(elf, object->elf_size))
        return error ?: -ENOEXEC;
    elf->bias = elf->is_relocatable ? 0 : object->bias;
    for (size_t i = 0; i < elf->section_count; i++) {
        Elf64_Shdr *header = &elf->sections[i].header;
        bool is_loaded = header->sh_flags & SHF_ALLOC && (header->sh_addr || !elf->is_relocatable);
        header->sh_addr = is_loaded ? header->sh_addr + object->bias : 0;
    }
    return object->section_count ? place_sections(elf, object) : 0;
}

void pm_elf_close(struct elf_file *elf) {
    for (size_t i = 0; i < elf->section_count; i++)
        free(elf->sections[i].relocated);
    free(elf->sections);
}

/* Namesakes in a group hold DWARF's type units. */
struct elf_section *pm_elf_section(const struct elf_file *elf, const char *name) {
    for (size_t i = 0; i < elf->section_count; i++)
        if (strcmp(elf->sections[i].name, name) == 0 && elf->sections[i].bytes.left &&
            !(elf->sections[i].header.sh_flags & SHF_GROUP))
            return &elf->sections[i];
    return NULL;
}

static const struct relocation_type {
    uint32_t number;
    uint8_t size;
    bool is_relative;
} relocation_types[] = {
#if defined(__x86_64__)
    {R_X86_64_32, 4, false},
    {R_X86_64_64, 8, false},
    {R_X86_64_PC32, 4, true},
    {R_X86_64_PC64, 8, true},
#else
    {R_AARCH64_ABS32, 4, false},
    {R_AARCH64_ABS64, 8, false},
    {R_AARCH64_PREL32, 4, true},
    {R_AARCH64_PREL64, 8, true},
#endif
};

/* A pointer to what was not loaded becomes 0, as a linker makes it. */
static bool apply(const struct elf_file *elf, struct elf_section *section, const Elf64_Rela *rela,
                  const struct relocation_type *type) {
    struct elf_symbol symbol;
    if (!pm_elf_symbol(elf, ELF64_R_SYM(rela->r_info), &symbol) ||
        cursor_from(section->bytes, rela->r_offset).left < type->size)
        return false;
    const struct elf_section *target = symbol.section;
    uint64_t value = 0;
    if (target && (target->header.sh_addr || !(target->header.sh_flags & SHF_ALLOC)))
        value = target->header.sh_addr + symbol.offset + rela->r_addend -
                (type->is_relative ? section->header.sh_addr + rela->r_offset : 0);
    bool fits = type->size == 8 || value + (type->is_relative ? 1U << 31 : 0) <= UINT32_MAX;
    if (!fits)
        value = 0;
    section->lacks_data |= !value && !(target && is_code(target));
    memcpy(section->relocated + rela->r_offset, &value, type->size);
    return true;
}

int pm_elf_relocate(const struct elf_file *elf, struct elf_section *section) {
    for (size_t i = 0; elf->is_relocatable && i < elf->section_count; i++) {
        const Elf64_Shdr *header = &elf->sections[i].header;
        if (header->sh_type != SHT_RELA || header->sh_info != (size_t)(section - elf->sections))
            continue;
        if (section->relocated)
            return -ENOEXEC;
        if (!(section->relocated = malloc(section->bytes.left)))
            return -ENOMEM;
        section->bytes.at = memcpy(section->relocated, section->bytes.at, section->bytes.left);
        for (struct cursor all = elf->sections[i].bytes; all.left;) {
            Elf64_Rela rela;
            cursor_copy(&all, &rela, sizeof rela);
            for (size_t t = 0; t < sizeof relocation_types / sizeof *relocation_types; t++)
                if (relocation_types[t].number == ELF64_R_TYPE(rela.r_info))
                    all.overrun |= !apply(elf, section, &rela, &relocation_types[t]);
            if (all.overrun)
                return -ENOEXEC;
        }
    }
    return 0;
}
