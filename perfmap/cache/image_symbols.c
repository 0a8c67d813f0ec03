/*
 * An image's symbol table. Probes attach by name, so a name that is taken gets "#SLOT" added, and
 * one that bpftrace cannot spell gets a plain alias. Profilers prefer the global symbol to that.
 */
#include <stdio.h>

#include "perfmap/base/name_text.h"
#include "perfmap/cache/image.h"

enum {
    NUMBER_SIZE = sizeof "#4294967295",
    SPELLED_MAX = PERFMAP_PROBE_NAME_SIZE - 2 * NUMBER_SIZE
};

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static bool is_word_byte(char byte) {
    return ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || is_digit(byte) || byte == '_' ||
           byte == ':';
}

typedef uint8_t bytes16 __attribute__((vector_size(16)));

/* The common case, 16 bytes at a time. The table has room behind a name, and zeros there. */
static bool is_one_word(const char *text, size_t length) {
    bytes16 other = {0};
    for (size_t at = 0; at < length; at += sizeof other) {
        bytes16 bytes;
        memcpy(&bytes, text + at, sizeof bytes);
        other |= (bytes16) ~(((bytes | 0x20) - 'a' < 26) | (bytes - '0' <= ':' - '0') |
                             (bytes == '_') | (bytes == 0));
    }
    uint64_t halves[2];
    memcpy(halves, &other, sizeof halves);
    return !(halves[0] | halves[1]);
}

/* bpftrace takes digits for an address, and skips what looks like a part of a function. */
static bool bpftrace_can_spell(const char *text, size_t length) {
    if (length > SPELLED_MAX || is_digit(text[0]))
        return false;
    if (is_one_word(text, length))
        return true;
    for (size_t i = 0; i < length; i++)
        if (!is_word_byte(text[i]) && (!strchr(".$#-", text[i]) || !strncmp(text + i, ".part.", 6)))
            return false;
    return true;
}

static bool looks_numbered(const char *text, size_t length) {
    while (length > 1 && is_digit(text[length - 1]))
        length--;
    return text[length - 1] == '#';
}

static char *next_name(const struct image *image) {
    return (char *)section_bytes(image, SECTION_STRTAB) + image->areas[SECTION_STRTAB].size;
}

static int make_room(struct image *image, const struct symbol *symbol) {
    size_t names = NAME_TEXT_MAX(symbol->name_length) + NUMBER_SIZE + PERFMAP_PROBE_NAME_SIZE;
    return image_allocate(image, SECTION_STRTAB, image->areas[SECTION_STRTAB].size + names)
               ?: image_allocate(image, SECTION_SYMTAB,
                                 image->areas[SECTION_SYMTAB].size + 2 * sizeof(Elf64_Sym));
}

static size_t add_number(const struct image *image, size_t length) {
    return length + (size_t)snprintf(next_name(image) + length, NUMBER_SIZE, "#%u",
                                     (unsigned)image_symbol_count(image));
}

static size_t write_name(const struct image *image, const struct symbol *symbol) {
    char *text = next_name(image);
    char *end = pm_name_text(text, symbol->name, symbol->name_length);
    *end = '\0';
    return (size_t)(end - text);
}

static size_t write_alias(const struct image *image, const struct symbol *symbol) {
    char *text = next_name(image);
    size_t length = 0;
    if (is_digit(symbol->name[0]))
        text[length++] = '_';
    for (const char *byte = symbol->name; *byte && length < SPELLED_MAX; byte++)
        text[length++] = is_word_byte(*byte) ? *byte : '_';
    return add_number(image, length);
}

/* Adds an ELF symbol whose name has just been written at next_name. */
static void add(struct image *image, unsigned char info, size_t length, size_t offset,
                size_t size) {
    image_symbols(image)[image_symbol_count(image)] = (Elf64_Sym){
        .st_name = (Elf64_Word)image->areas[SECTION_STRTAB].size,
        .st_info = info,
        .st_shndx = SECTION_TEXT,
        .st_value = offset,
        .st_size = size,
    };
    image->areas[SECTION_STRTAB].size += length + 1;
    image->areas[SECTION_SYMTAB].size += sizeof(Elf64_Sym);
}

int pm_image_add_entry(struct image *image, struct symbol *symbol, size_t offset, size_t size) {
    int error = make_room(image, symbol);
    if (error)
        return error;
    const char *text = next_name(image);
    size_t length = write_name(image, symbol);
    bool spellable = bpftrace_can_spell(text, length);
    struct symbol_tables tables = {image_symbols(image),
                                   (const char *)section_bytes(image, SECTION_STRTAB)};
    symbol->slot = (uint32_t)image_symbol_count(image);
    if (looks_numbered(text, length) ||
        !pm_name_set_add(&image->names, tables, symbol->slot, text, length))
        length = add_number(image, length);
    add(image, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), length, offset, size);
    if (!spellable)
        add(image, ELF64_ST_INFO(STB_WEAK, STT_FUNC), write_alias(image, symbol), offset, size);
    symbol->traits |= SYMBOL_PROBEABLE | (spellable ? 0 : SYMBOL_ALIASED);
    return 0;
}

int pm_image_add_label(struct image *image, const struct symbol *symbol, size_t offset,
                       size_t size) {
    int error = make_room(image, symbol);
    if (!error)
        add(image, ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE),
            add_number(image, write_name(image, symbol)), offset, size);
    return error;
}
