#include "profile/formats/elf/call_frames.h"

#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <glib.h>
#include <unistd.h>

#include "perfmap/base/machine.h"
#include "perfmap/debug/dwarf_cursor.h"
#include "perfmap/debug/unwind.h"
#include "profile/formats/elf/address_sort.h"
#include "profile/formats/elf/debug_file.h"
#include "profile/formats/elf/elf_layout.h"

#define TABLE_MAX ((uint64_t)256 << 20)
#define ENCODING_BASE 0x70

/* A row of the index. .eh_frame_hdr has one too, but only for .eh_frame, and not in every file. */
struct function {
    uint64_t start;
    uint32_t size;
    uint32_t fde;
};

struct call_frames {
    Elf *elf; /* NULL if it is the caller's */
    Elf_Data *table;
    uint64_t address; /* of the table */
    uint64_t text;    /* of a JIT's code, or 0 */
    bool is_eh_frame;
    GArray *functions; /* by their start */
};

struct cie {
    Dwarf_Off offset;
    bool is_valid;
    bool has_data; /* its FDEs have augmentation data */
    uint8_t encoding;
    struct unwind_rules rules;
};

/* *next is 0 at the end of the table. */
static bool read_entry(const struct call_frames *frames, Dwarf_Off offset, Dwarf_Off *next,
                       Dwarf_CFI_Entry *entry) {
    static const unsigned char ident[EI_NIDENT] = {
        [EI_CLASS] = ELFCLASS64, [EI_DATA] = ELFDATA2LSB};
    *next = 0;
    if (offset >= frames->table->d_size)
        return false;
    return dwarf_next_cfi(ident, frames->table, frames->is_eh_frame, offset, next, entry) == 0;
}

static bool read_augmentation(const Dwarf_CIE *entry, struct cie *cie) {
    struct cursor data = {entry->augmentation_data, entry->augmentation_data_size, false};
    cie->has_data = *entry->augmentation == 'z';
    for (const char *letter = entry->augmentation + cie->has_data; *letter; letter++) {
        if (*letter == 'R')
            cie->encoding = cursor_u8(&data);
        else if (*letter == 'L')
            cursor_u8(&data);
        else if (*letter == 'P')
            cursor_encoded(&data, cursor_u8(&data));
        else if (*letter == 'S')
            cie->rules.signal_frame = true;
        else if (*letter != 'B' && *letter != 'G') /* AArch64's signing key, and tagged stacks */
            return false;
    }
    return !data.overrun;
}

static struct cie read_cie(const struct call_frames *frames, Dwarf_Off offset) {
    struct cie cie = {.offset = offset};
    Dwarf_CFI_Entry entry;
    Dwarf_Off next;
    if (!read_entry(frames, offset, &next, &entry) || !dwarf_cfi_cie_p(&entry) ||
        entry.cie.initial_instructions > entry.cie.initial_instructions_end)
        return cie;
    cie.rules = (struct unwind_rules){
        .code_alignment = entry.cie.code_alignment_factor,
        .data_alignment = entry.cie.data_alignment_factor,
        .return_register = (uint8_t)MIN(entry.cie.return_address_register, UINT8_MAX),
        .initial = entry.cie.initial_instructions,
        .initial_size =
            (size_t)(entry.cie.initial_instructions_end - entry.cie.initial_instructions),
    };
    cie.is_valid = read_augmentation(&entry.cie, &cie);
    return cie;
}

/* `cie` is the last FDE's, and becomes this one's, with this one's program. */
static bool read_fde(const struct call_frames *frames, const Dwarf_FDE *fde, struct cie *cie,
                     struct function *function) {
    if (!cie->is_valid || cie->offset != fde->CIE_pointer)
        *cie = read_cie(frames, fde->CIE_pointer);
    if (!cie->is_valid || fde->start > fde->end)
        return false;
    struct cursor body = {fde->start, (size_t)(fde->end - fde->start), false};
    uint8_t base = cie->encoding & ENCODING_BASE;
    function->start = cursor_encoded(&body, cie->encoding);
    if (base == DW_EH_PE_pcrel)
        function->start +=
            frames->address + (uint64_t)(fde->start - (uint8_t *)frames->table->d_buf);
    else if (base == DW_EH_PE_textrel && frames->text)
        function->start += frames->text;
    else if (base)
        return false;
    uint64_t size = cursor_encoded(&body, cie->encoding);
    function->size = (uint32_t)size;
    cursor_skip(&body, cie->has_data ? cursor_leb(&body, false) : 0, 1);
    cie->rules.program = body.at;
    cie->rules.program_size = body.left;
    /* A linker moves the rules of a function that it has discarded to address 0. */
    return !body.overrun && function->start && size && size <= UINT32_MAX;
}

/* Takes the file over, and reads no more of it. */
static struct call_frames *index_table(struct call_frames frames) {
    if (!frames.table || !frames.table->d_buf) {
        elf_end(frames.elf);
        return NULL;
    }
    elf_cntl(frames.elf, ELF_C_FDDONE);
    frames.functions = g_array_new(FALSE, FALSE, sizeof(struct function));
    struct cie cie = {0};
    for (Dwarf_Off offset = 0, next;; offset = next) {
        Dwarf_CFI_Entry entry;
        struct function function = {.fde = (uint32_t)offset};
        if (read_entry(&frames, offset, &next, &entry) && !dwarf_cfi_cie_p(&entry) &&
            read_fde(&frames, &entry.fde, &cie, &function))
            g_array_append_val(frames.functions, function);
        if (next <= offset)
            break;
    }
    sort_by_address(frames.functions);
    return g_memdup2(&frames, sizeof frames);
}

static Elf *open_elf(int fd) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Ehdr header;
    if (gelf_getehdr(elf, &header) && header.e_machine == ELF_MACHINE &&
        header.e_ident[EI_CLASS] == ELFCLASS64)
        return elf;
    elf_end(elf);
    return NULL;
}

static void find_section(struct call_frames *frames, const char *name) {
    GElf_Shdr header;
    GElf_Chdr packed = {0};
    Elf_Scn *section = elf_section_named(frames->elf, name, &header);
    if (!section ||
        (gelf_getchdr(section, &packed) ? packed.ch_size : header.sh_size) > TABLE_MAX ||
        (packed.ch_size && elf_compress(section, 0, 0) < 0))
        return;
    frames->table = elf_getdata(section, NULL);
    frames->address = header.sh_addr;
}

/* Without section headers, .eh_frame_hdr gives the table's start. It ends with a zero word. */
static void find_by_header(struct call_frames *frames) {
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(frames->elf, i, &segment); i++) {
        const Elf_Data *header =
            segment.p_type == PT_GNU_EH_FRAME
                ? elf_getdata_rawchunk(frames->elf, (int64_t)segment.p_offset, 8, ELF_T_BYTE)
                : NULL;
        if (!header)
            continue;
        struct cursor fields = {header->d_buf, header->d_size, false};
        uint8_t encoding = (uint8_t)(cursor_u32(&fields) >> 8);
        if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
            frames->address = segment.p_vaddr + 4 + cursor_encoded(&fields, encoding);
    }
    for (int i = 0; frames->address && gelf_getphdr(frames->elf, i, &segment); i++) {
        uint64_t lead = frames->address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && lead < segment.p_filesz)
            frames->table =
                elf_getdata_rawchunk(frames->elf, (int64_t)(segment.p_offset + lead),
                                     MIN(segment.p_filesz - lead, TABLE_MAX), ELF_T_BYTE);
    }
}

struct call_frames *call_frames_read_eh_frame(int fd) {
    struct call_frames frames = {open_elf(fd), .is_eh_frame = true};
    find_section(&frames, ".eh_frame");
    if (!frames.table)
        find_by_header(&frames);
    return index_table(frames);
}

static struct call_frames *read_own_debug_frame(int fd) {
    struct call_frames frames = {open_elf(fd), .is_eh_frame = false};
    find_section(&frames, ".debug_frame");
    return index_table(frames);
}

struct call_frames *call_frames_read_debug_frame(int fd, const struct debug_search *search) {
    struct call_frames *frames = read_own_debug_frame(fd);
    Elf *elf = frames ? NULL : open_elf(fd);
    if (!elf)
        return frames;
    struct debug_link wanted = {.id = build_id_of_file(fd)};
    wanted.link = dwelf_elf_gnu_debuglink(elf, &wanted.checksum);
    int separate = debug_file_open(search, &wanted);
    elf_end(elf);
    if (separate < 0)
        return NULL;
    frames = read_own_debug_frame(separate);
    close(separate);
    return frames;
}

struct call_frames *call_frames_of_object(Elf *elf, const char *section, uint64_t text) {
    struct call_frames frames = {elf, .text = text,
                                 .is_eh_frame = g_str_equal(section, ".eh_frame")};
    find_section(&frames, section);
    GElf_Ehdr header;
    if (gelf_getehdr(elf, &header) && header.e_type == ET_REL)
        frames.address = text;
    frames.elf = NULL;
    return index_table(frames);
}

void call_frames_free(struct call_frames *frames) {
    if (!frames)
        return;
    g_array_unref(frames->functions);
    elf_end(frames->elf);
    g_free(frames);
}

bool call_frames_find(const struct call_frames *frames, uint64_t address,
                      struct unwind_rules *rules, uint64_t *offset) {
    guint low = 0, high = frames ? frames->functions->len : 0;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(frames->functions, struct function, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == 0)
        return false;
    struct function function = g_array_index(frames->functions, struct function, low - 1);
    struct cie cie = {0};
    Dwarf_CFI_Entry entry;
    Dwarf_Off next;
    if (address - function.start >= function.size ||
        !read_entry(frames, function.fde, &next, &entry) ||
        !read_fde(frames, &entry.fde, &cie, &function))
        return false;
    *rules = cie.rules;
    *offset = address - function.start;
    return true;
}
