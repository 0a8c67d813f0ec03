#include "perfmap/sinks/gdb_object.h"

#include "perfmap/base/machine.h"
#include "perfmap/base/vector.h"
#include "perfmap/debug/dwarf_lines.h"
#include "perfmap/debug/unwind.h"

/* Each symbol has a section of its own after these, since other code may lie between two. */
enum table {
    STRTAB = 1,
    SYMTAB,
    EH_FRAME,
    DEBUG_INFO,
    DEBUG_LINE,
    DEBUG_ABBREV,
    FIRST_TEXT
};

static const char *const section_names[] = {
    "", ".strtab", ".symtab", ".eh_frame", ".debug_info", ".debug_line", ".debug_abbrev", ".text",
};

/* Kept from one object to the next. */
static struct buffer tables[FIRST_TEXT];

static void add_symbol(const struct symbol *symbol, size_t section) {
    struct buffer *names = &tables[STRTAB];
    Elf64_Sym entry = {.st_name = (Elf64_Word)names->size,
                       .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                       .st_shndx = (Elf64_Section)section,
                       .st_value = symbol->start,
                       .st_size = symbol->size};
    buffer_add(&tables[SYMTAB], &entry, sizeof entry);
    buffer_name(names, symbol->name, symbol->name_length);
    const struct unwind *unwind = symbol_unwind(symbol);
    if (unwind)
        buffer_add(&tables[EH_FRAME], unwind->loaded, unwind->loaded_size - sizeof(uint32_t));
    pm_dwarf_add_unit(&tables[DEBUG_INFO], &tables[DEBUG_LINE], 0, symbol, symbol->start,
                      symbol->traits & SYMBOL_FROM_ELF);
}

void pm_gdb_object_write(struct buffer *out, const struct symbol *const *symbols, size_t count) {
    size_t first_text = EH_FRAME;
    for (size_t i = 0; i < count; i++)
        first_text = symbols[i]->extras ? FIRST_TEXT : first_text;
    Elf64_Shdr sections[FIRST_TEXT + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        sections[i].sh_name = (Elf64_Word)tables[STRTAB].size;
        if (i < first_text || i == FIRST_TEXT)
            buffer_string(&tables[STRTAB], section_names[i]);
    }
    buffer_add(&tables[SYMTAB], &(Elf64_Sym){0}, sizeof(Elf64_Sym));
    pm_dwarf_add_abbreviations(&tables[DEBUG_ABBREV]);
    for (size_t i = 0; i < count; i++)
        add_symbol(symbols[i], first_text + i);
    buffer_u32(&tables[EH_FRAME], 0);

    Elf64_Ehdr header = elf_header(ET_EXEC);
    buffer_add(out, &header, sizeof header);
    for (size_t i = STRTAB; i < first_text; i++) {
        sections[i].sh_type = i == STRTAB ? SHT_STRTAB : i == SYMTAB ? SHT_SYMTAB : SHT_PROGBITS;
        sections[i].sh_offset = out->size;
        sections[i].sh_size = tables[i].size;
        buffer_add(out, tables[i].bytes, tables[i].size);
        buffer_pad(out, 0);
        out->failed |= tables[i].failed;
    }
    for (size_t i = STRTAB; i < FIRST_TEXT; i++)
        pm_buffer_reset(&tables[i]);
    sections[SYMTAB].sh_link = STRTAB;
    sections[SYMTAB].sh_info = 1; /* the first symbol that is not local */
    sections[SYMTAB].sh_entsize = sizeof(Elf64_Sym);

    header.e_shoff = out->size;
    header.e_shnum = (Elf64_Half)(first_text + count);
    header.e_shstrndx = STRTAB;
    buffer_patch(out, 0, &header, sizeof header);
    buffer_add(out, sections, first_text * sizeof sections[0]);
    for (size_t i = 0; i < count; i++) {
        Elf64_Shdr text = {.sh_name = sections[FIRST_TEXT].sh_name,
                           .sh_type = SHT_NOBITS,
                           .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                           .sh_addr = symbols[i]->start,
                           .sh_size = symbols[i]->size};
        buffer_add(out, &text, sizeof text);
    }
}
