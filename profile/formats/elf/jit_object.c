#include "profile/formats/elf/jit_object.h"

#include <elfutils/libdw.h>
#include <string.h>
#include <stubscope/journal.h>

#include "perfmap/base/machine.h"
#include "profile/formats/elf/call_frames.h"
#include "profile/formats/elf/elf_layout.h"
#include "profile/formats/elf/overloads.h"
#include "profile/formats/journal_detail.h"
#include "profile/formats/stored_rules.h"

#define NAME_MAX_LENGTH 4096
#define FILES_PER_FUNCTION_MAX 256

#ifdef __x86_64__
enum {
    ABS64 = R_X86_64_64,
    ABS32 = R_X86_64_32,
    REL64 = R_X86_64_PC64,
    REL32 = R_X86_64_PC32
};
#else
enum {
    ABS64 = R_AARCH64_ABS64,
    ABS32 = R_AARCH64_ABS32,
    REL64 = R_AARCH64_PREL64,
    REL32 = R_AARCH64_PREL32,
};
#endif

struct object {
    Elf *elf;
    bool is_relocatable;
    Elf_Data *symbols;
    size_t strings;
    uint64_t text; /* where its first section of code lies */
};

static bool header_at(const struct object *object, size_t index, GElf_Shdr *header) {
    return gelf_getshdr(elf_getscn(object->elf, index), header);
}

/* Some JITs call an object linked, and leave its symbols relative to their sections. */
static uint64_t address_of(const struct object *object, const GElf_Sym *symbol) {
    GElf_Shdr section;
    if (!header_at(object, symbol->st_shndx, &section))
        return symbol->st_value;
    return symbol->st_value + (symbol->st_value < section.sh_addr ? section.sh_addr : 0);
}

static void relocate(const struct object *object, Elf_Data *relocations, size_t target) {
    GElf_Shdr header;
    Elf_Data *data = header_at(object, target, &header) && !(header.sh_flags & SHF_EXECINSTR)
                         ? elf_getdata(elf_getscn(object->elf, target), NULL)
                         : NULL;
    GElf_Rela entry;
    GElf_Sym symbol;
    for (int i = 0; data && data->d_buf && data->d_type == ELF_T_BYTE &&
                    gelf_getrela(relocations, i, &entry) &&
                    gelf_getsym(object->symbols, (int)GELF_R_SYM(entry.r_info), &symbol);
         i++) {
        uint64_t type = GELF_R_TYPE(entry.r_info);
        uint64_t value = address_of(object, &symbol) + (uint64_t)entry.r_addend;
        /* As if the table lay at the code, so that any distance fits. */
        if (type == REL64 || type == REL32)
            value -= object->text + entry.r_offset;
        size_t size = type == ABS64 || type == REL64 ? 8 : type == ABS32 || type == REL32 ? 4 : 0;
        if (entry.r_offset < data->d_size && size <= data->d_size - entry.r_offset)
            memcpy((uint8_t *)data->d_buf + entry.r_offset, &value, size);
    }
}

static void prepare(struct object *object) {
    GElf_Shdr header;
    for (size_t i = 1; header_at(object, i, &header); i++) {
        if (header.sh_flags & SHF_EXECINSTR && header.sh_size && !object->text)
            object->text = header.sh_addr;
        if (header.sh_type == SHT_SYMTAB || (header.sh_type == SHT_DYNSYM && !object->symbols)) {
            object->symbols = elf_getdata(elf_getscn(object->elf, i), NULL);
            object->strings = header.sh_link;
        }
    }
    for (size_t i = 1; object->is_relocatable && header_at(object, i, &header); i++)
        if (header.sh_type == SHT_RELA)
            relocate(object, elf_getdata(elf_getscn(object->elf, i), NULL), header.sh_info);
}

/* Sections that share bytes could make a small object take any time and memory. */
static bool sections_fit(const struct object *object, size_t size) {
    GElf_Shdr header;
    for (size_t i = 1; header_at(object, i, &header); i++)
        if (header.sh_type != SHT_NOBITS && __builtin_sub_overflow(size, header.sh_size, &size))
            return false;
    return true;
}

static bool is_loaded_function(const struct object *object, const GElf_Sym *symbol) {
    GElf_Shdr section;
    if (GELF_ST_TYPE(symbol->st_info) != STT_FUNC || !symbol->st_size)
        return false;
    return symbol->st_shndx == SHN_ABS ||
           (header_at(object, symbol->st_shndx, &section) && section.sh_addr &&
            address_of(object, symbol) - section.sh_addr < section.sh_size);
}

static void add_functions(const struct object *object, struct code_table *functions) {
    struct symbol_table *table = symbol_table_new();
    size_t room = JIT_OBJECT_MAX;
    GElf_Sym symbol;
    for (int i = 1; room > NAME_MAX_LENGTH && gelf_getsym(object->symbols, i, &symbol); i++) {
        const char *name = elf_strptr(object->elf, object->strings, symbol.st_name);
        if (!name || !*name || !is_loaded_function(object, &symbol))
            continue;
        g_autofree char *kept = g_strndup(name, strnlen(name, NAME_MAX_LENGTH));
        room -= strlen(kept);
        symbol_table_add(table, address_of(object, &symbol), symbol.st_size, kept,
                         symbol_rank_of(symbol.st_info));
    }
    struct overloads *overloads = overloads_new(table);
    for (unsigned i = 0; i < symbol_table_count(table); i++) {
        g_autofree char *name = overloads_name(overloads, symbol_table_name(table, i));
        struct code_load load = {.symbol = name, .symbol_length = strlen(name)};
        load.address = symbol_table_address(table, i, &load.size);
        if (!code_table_overlap(functions, load.address, 1))
            code_table_load(functions, &load);
    }
    overloads_free(overloads);
    symbol_table_free(table);
}

static void add_rules(const struct object *object, struct code_table *functions,
                      const char *section) {
    struct call_frames *frames = call_frames_of_object(object->elf, section, object->text);
    uint64_t next = 0;
    for (const struct code_symbol *each; frames && (each = code_table_next(functions, next));) {
        next = each->span.address + each->span.size;
        struct unwind_rules rules, last;
        uint64_t offset, last_offset;
        if (!call_frames_find(frames, each->span.address, &rules, &offset) || offset ||
            !call_frames_find(frames, next - 1, &last, &last_offset) ||
            last.program != rules.program)
            continue;
        g_autoptr(GByteArray) stored = g_byte_array_new();
        stored_rules_append(stored, &rules);
        journal_set_rules(functions, each, (struct cursor){stored->data, stored->len, false});
    }
    call_frames_free(frames);
}

/* Takes the rows from `first` on that lie in the function, and returns the one behind them. */
static size_t set_lines(struct code_table *functions, const struct code_symbol *function,
                        Dwarf_Lines *lines, size_t first) {
    g_autoptr(GByteArray) tables = g_byte_array_new();
    g_autoptr(GString) strings = g_string_new_len("", 1);
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);
    struct source_counts counts = {0};
    size_t row = first;
    Dwarf_Addr address;
    for (Dwarf_Line *line;
         (line = dwarf_onesrcline(lines, row)) && dwarf_lineaddr(line, &address) == 0 &&
         address - function->span.address < function->span.size;
         row++) {
        int number = 0;
        bool ends = false;
        dwarf_lineno(line, &number);
        dwarf_lineendsequence(line, &ends);
        const char *file = dwarf_linesrc(line, NULL, NULL) ?: "";
        if (!g_hash_table_contains(files, file) &&
            g_hash_table_size(files) < FILES_PER_FUNCTION_MAX) {
            g_hash_table_insert(files, (gpointer)file, GSIZE_TO_POINTER(strings->len));
            g_string_append_c(g_string_append_len(strings, file, (gssize)strnlen(file, PATH_MAX)),
                              '\0');
        }
        struct perfmap_journal_line entry = {(uint32_t)(address - function->span.address),
                                             ends ? 0 : (uint32_t)number,
                                             GPOINTER_TO_UINT(g_hash_table_lookup(files, file))};
        g_byte_array_append(tables, (const uint8_t *)&entry, sizeof entry);
        counts.lines += 1;
    }
    g_byte_array_append(tables, (const uint8_t *)strings->str, (guint)strings->len);
    if (counts.lines > 1 || dwarf_onesrcline(lines, row))
        journal_set_source(functions, function, counts, tables->data, tables->len);
    return MAX(row, first + 1);
}

/* libdw would unpack sections of any size, and open whatever file the object names. */
static bool has_plain_lines(const struct object *object) {
    size_t names;
    GElf_Shdr header;
    if (elf_getshdrstrndx(object->elf, &names) != 0)
        return false;
    for (size_t i = 1; header_at(object, i, &header); i++) {
        const char *name = elf_strptr(object->elf, names, header.sh_name) ?: "";
        if (header.sh_flags & SHF_COMPRESSED || g_str_has_prefix(name, ".z") ||
            strstr(name, "debugaltlink") || strstr(name, "debug_sup"))
            return false;
    }
    return elf_section_named(object->elf, ".debug_line", &header);
}

static void add_lines(const struct object *object, struct code_table *functions) {
    Dwarf *dwarf =
        has_plain_lines(object) ? dwarf_begin_elf(object->elf, DWARF_C_READ, NULL) : NULL;
    Dwarf_CU *unit = NULL;
    Dwarf_Lines *lines;
    size_t count;
    for (Dwarf_Off at = 0, next;
         dwarf_next_lines(dwarf, at, &next, &unit, NULL, NULL, &lines, &count) == 0 && next > at;
         at = next) {
        for (size_t row = 0; row < count;) {
            Dwarf_Addr address = 0;
            dwarf_lineaddr(dwarf_onesrcline(lines, row), &address);
            const struct code_symbol *function = code_table_find(functions, address, TIME_LATEST);
            row = function ? set_lines(functions, function, lines, row) : row + 1;
        }
    }
    dwarf_end(dwarf);
}

struct code_table *jit_object_read(uint8_t *bytes, size_t size) {
    elf_version(EV_CURRENT);
    struct object object = {.elf = elf_memory((char *)bytes, size)};
    struct code_table *functions = NULL;
    GElf_Ehdr header;
    if (gelf_getehdr(object.elf, &header) && header.e_machine == ELF_MACHINE &&
        header.e_ident[EI_CLASS] == ELFCLASS64 && sections_fit(&object, size)) {
        object.is_relocatable = header.e_type == ET_REL;
        prepare(&object);
        functions = code_table_new(JIT_OBJECT_MAX);
        add_functions(&object, functions);
        add_rules(&object, functions, ".debug_frame");
        add_rules(&object, functions, ".eh_frame");
        add_lines(&object, functions);
    }
    elf_end(object.elf);
    return functions;
}
