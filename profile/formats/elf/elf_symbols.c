#include "profile/formats/elf/elf_symbols.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "profile/formats/elf/debug_file.h"
#include "profile/formats/elf/overloads.h"
#include "profile/formats/elf/plt.h"
#include "profile/formats/elf/symbol_table.h"

struct elf_symbols {
    struct symbol_table *table;
    struct overloads *overloads;
};

/* libdw's own search would ask debuginfod servers, and knows no other root than ours. */
static int find_debug_file(Dwfl_Module *module, void **search, G_GNUC_UNUSED const char *name,
                           G_GNUC_UNUSED Dwarf_Addr base, G_GNUC_UNUSED const char *file,
                           const char *link, GElf_Word checksum, G_GNUC_UNUSED char **found) {
    const unsigned char *bytes = NULL;
    GElf_Addr unused;
    int size = dwfl_module_build_id(module, &bytes, &unused);
    struct debug_link wanted = {.link = link, .checksum = checksum};
    if (size > 0)
        wanted.id = build_id_from_bytes(bytes, (size_t)size);
    return debug_file_open(*search, &wanted);
}

/* How far a symbol without a size may reach: to the end of its section, if that holds code. */
static uint64_t room_in_code_section(Elf *elf, GElf_Word section, const GElf_Sym *symbol) {
    GElf_Shdr header;
    if (!gelf_getshdr(elf_getscn(elf, section), &header) || !(header.sh_flags & SHF_EXECINSTR) ||
        symbol->st_value - header.sh_addr >= header.sh_size)
        return 0;
    return header.sh_addr + header.sh_size - symbol->st_value;
}

static bool may_name_code(const GElf_Sym *symbol, const char *name) {
    int type = GELF_ST_TYPE(symbol->st_info);
    /* On Arm, $x and $d mark where code and data begin. */
    return *name && symbol->st_shndx != SHN_UNDEF &&
           (type == STT_FUNC || type == STT_GNU_IFUNC || (type == STT_NOTYPE && *name != '$'));
}

static void read_symbols(struct elf_symbols *symbols, Dwfl_Module *module) {
    int count = dwfl_module_getsymtab(module);
    /* Where local functions were stripped, a label would take their samples for its own. */
    bool has_local_functions = false;
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        GElf_Word section;
        Elf *elf;
        const char *name =
            dwfl_module_getsym_info(module, i, &symbol, &address, &section, &elf, NULL);
        if (!name || !may_name_code(&symbol, name))
            continue;
        has_local_functions |= symbol.st_info == GELF_ST_INFO(STB_LOCAL, STT_FUNC);
        if (symbol.st_size)
            symbol_table_add(symbols->table, address, symbol.st_size, name,
                             symbol_rank_of(symbol.st_info));
        else if (has_local_functions)
            symbol_table_add_label(symbols->table, address,
                                   room_in_code_section(elf, section, &symbol), name,
                                   symbol_rank_of(symbol.st_info));
    }
}

struct elf_symbols *elf_symbols_read(int fd, const struct debug_search *search) {
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file};
    Dwfl *session = dwfl_begin(&callbacks);
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    Dwfl_Module *module = copy < 0 ? NULL : dwfl_report_elf(session, "", "", copy, 0, true);
    dwfl_report_end(session, NULL, NULL);
    GElf_Addr bias;
    Elf *elf = module ? dwfl_module_getelf(module, &bias) : NULL;
    struct elf_symbols *symbols = NULL;
    if (elf) {
        void **context;
        dwfl_module_info(module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
        *context = (void *)search;
        symbols = g_new(struct elf_symbols, 1);
        symbols->table = symbol_table_new();
        read_symbols(symbols, module);
        plt_add_symbols(symbols->table, elf);
        symbol_table_sort(symbols->table); /* now, since a recording reads on another thread */
        symbols->overloads = overloads_new(symbols->table);
    }
    if (!module && copy >= 0)
        close(copy);
    dwfl_end(session);
    return symbols;
}

void elf_symbols_free(struct elf_symbols *symbols) {
    if (!symbols)
        return;
    overloads_free(symbols->overloads);
    symbol_table_free(symbols->table);
    g_free(symbols);
}

struct symbol_table *elf_symbols_table(const struct elf_symbols *symbols) {
    return symbols->table;
}

const char *elf_symbols_find(struct elf_symbols *symbols, uint64_t address) {
    return symbol_table_find(symbols->table, address);
}

uint64_t elf_symbols_start(struct elf_symbols *symbols, uint64_t address, uint64_t *size) {
    return symbol_table_start(symbols->table, address, size);
}

char *elf_symbols_demangle(struct elf_symbols *symbols, const char *symbol) {
    return overloads_name(symbols->overloads, symbol);
}
