/* Linkers order and size their stubs differently, so each stub is decoded: it jumps through a slot,
 * and the relocation of that slot has the name. */
#include "profile/formats/elf/plt.h"

#include <gelf.h>
#include <stdbool.h>
#include <string.h>

struct stub {
    uint64_t address;
    uint64_t size;
    const char *target; /* NULL until its relocation is met */
};

static void add_stub(GHashTable *stubs, uint64_t slot, uint64_t address, uint64_t size) {
    g_hash_table_insert(stubs, GSIZE_TO_POINTER(slot),
                        g_memdup2(&(struct stub){address, size, NULL}, sizeof(struct stub)));
}

/* [endbr64] [bnd] jmp *SLOT(%rip) */
static void decode_x86_64(GHashTable *stubs, const GElf_Shdr *section, const Elf_Data *code) {
    const uint8_t *bytes = code->d_buf;
    for (size_t start = 0; start + 8 <= code->d_size; start += 8) {
        size_t at = start + (memcmp(bytes + start, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0);
        at += bytes[at] == 0xf2;
        if (at + 6 > code->d_size || memcmp(bytes + at, "\xff\x25", 2) != 0)
            continue;
        int32_t displacement;
        memcpy(&displacement, bytes + at + 2, sizeof displacement);
        bool padded_to_8 = at == start && bytes[at + 6] == 0x66;
        add_stub(stubs, section->sh_addr + at + 6 + displacement, section->sh_addr + start,
                 padded_to_8 ? 8 : 16);
        start += padded_to_8 ? 0 : 8;
    }
}

/* adrp x16, PAGE; ldr x17, [x16, OFFSET]; add; br */
static void decode_aarch64(GHashTable *stubs, const GElf_Shdr *section, const Elf_Data *code) {
    for (size_t at = 0; at + 16 <= code->d_size; at += 4) {
        uint32_t words[2];
        memcpy(words, (const uint8_t *)code->d_buf + at, sizeof words);
        if ((words[0] & 0x9f00001f) != 0x90000010 || (words[1] & 0xffc003ff) != 0xf9400211)
            continue;
        uint64_t pages = (words[0] >> 5 & 0x7ffff) << 2 | (words[0] >> 29 & 3);
        pages = (pages ^ 0x100000) - 0x100000;
        uint64_t address = section->sh_addr + at;
        uint64_t slot = (((address >> 12) + pages) << 12) + (words[1] >> 10 & 0xfff) * 8;
        add_stub(stubs, slot, address, 16);
    }
}

static void find_stubs(GHashTable *stubs, Elf *elf) {
    GElf_Ehdr file;
    size_t names;
    if (!gelf_getehdr(elf, &file) || elf_getshdrstrndx(elf, &names) != 0)
        return;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (!name || !(g_str_has_prefix(name, ".plt") || strcmp(name, ".iplt") == 0))
            continue;
        const Elf_Data *code = elf_getdata(section, NULL);
        if (code && code->d_buf && file.e_machine == EM_X86_64)
            decode_x86_64(stubs, &header, code);
        else if (code && code->d_buf && file.e_machine == EM_AARCH64)
            decode_aarch64(stubs, &header, code);
    }
}

/* A relocation without a symbol gives the address of the function that picks the target. */
static const char *target_of(struct symbol_table *table, Elf *elf, const GElf_Shdr *relocations,
                             const GElf_Rela *relocation) {
    if (!GELF_R_SYM(relocation->r_info))
        return symbol_table_find(table, (uint64_t)relocation->r_addend);
    Elf_Scn *symbols = elf_getscn(elf, relocations->sh_link);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!gelf_getshdr(symbols, &header) ||
        !gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
        return NULL;
    return elf_strptr(elf, header.sh_link, symbol.st_name);
}

static void find_targets(GHashTable *stubs, struct symbol_table *table, Elf *elf) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
            !(header.sh_flags & SHF_ALLOC))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Rela relocation;
        for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
            struct stub *stub = g_hash_table_lookup(stubs, GSIZE_TO_POINTER(relocation.r_offset));
            if (stub)
                stub->target = target_of(table, elf, &header, &relocation);
        }
    }
}

void plt_add_symbols(struct symbol_table *table, Elf *elf) {
    g_autoptr(GHashTable) stubs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    find_stubs(stubs, elf);
    find_targets(stubs, table, elf);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, stubs);
    for (gpointer value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const struct stub *stub = value;
        if (!stub->target)
            continue;
        g_autofree char *name =
            g_strdup_printf("%.*s@plt", (int)strcspn(stub->target, "@"), stub->target);
        symbol_table_add(table, stub->address, stub->size, name, RANK_GLOBAL);
    }
}
