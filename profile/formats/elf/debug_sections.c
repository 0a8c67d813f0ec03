#include "profile/formats/elf/debug_sections.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <libdeflate.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/temporary.h"
#include "profile/formats/elf/elf_layout.h"
#include "profile/formats/file_window.h"

#define COMPRESSED_BY_ZSTD 2 /* older headers lack ELFCOMPRESS_ZSTD */
#define UNPACKED_MAX ((uint64_t)4 << 30)
#define PAGE_OUT_STRIDE ((uint64_t)4 << 20)
#define AT_ONCE_MAX ((uint64_t)16 << 20)
#define CHUNK_SIZE ((size_t)256 << 10)

/* Those that functions and lines need. The first is for the table of these names. */
static const char section_names[][20] = {
    "",
    ".debug_info",
    ".debug_abbrev",
    ".debug_addr",
    ".debug_aranges",
    ".debug_line",
    ".debug_line_str",
    ".debug_ranges",
    ".debug_rnglists",
    ".debug_str",
    ".debug_str_offsets",
    ".gnu_debugaltlink",
};
#define SECTION_COUNT G_N_ELEMENTS(section_names)

/* Before ELF had a flag for it, a compressed section was renamed, as to .zdebug_info. */
static Elf_Scn *renamed_section(Elf *elf, const char *name, GElf_Shdr *header) {
    g_autofree char *renamed = g_strconcat(".z", name + 1, NULL);
    return elf_section_named(elf, renamed, header);
}

bool has_debug_sections(Elf *elf) {
    GElf_Shdr header;
    return elf_section_named(elf, ".debug_info", &header) ||
           renamed_section(elf, ".debug_info", &header);
}

static bool has_compressed_sections(Elf *elf) {
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_COMPRESSED)
            return true;
    for (size_t i = 1; i < SECTION_COUNT; i++)
        if (renamed_section(elf, section_names[i], &header))
            return true;
    return false;
}

/* Returns where its contents begin, or 0 if the file lacks it. */
static uint64_t find_contents(Elf *elf, int fd, const char *name, GElf_Chdr *packing) {
    GElf_Shdr header;
    Elf_Scn *section = elf_section_named(elf, name, &header);
    if (section && gelf_getchdr(section, packing))
        return header.sh_offset + gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    if (section) {
        packing->ch_size = header.sh_size;
        return header.sh_offset;
    }
    uint64_t size;
    if (!renamed_section(elf, name, &header) ||
        pread(fd, &size, sizeof size, (off_t)(header.sh_offset + strlen("ZLIB"))) != sizeof size)
        return 0;
    *packing = (GElf_Chdr){ELFCOMPRESS_ZLIB, .ch_size = GUINT64_FROM_BE(size)};
    return header.sh_offset + strlen("ZLIB") + sizeof size;
}

struct unpacker {
    Elf64_Word method; /* 0 copies */
    z_stream zlib;
    ZSTD_DStream *zstd;
};

/* Moves both buffers on, unless the input is damaged or at its end. */
static void unpack(struct unpacker *unpacker, ZSTD_inBuffer *in, ZSTD_outBuffer *out) {
    if (unpacker->method == COMPRESSED_BY_ZSTD) {
        ZSTD_decompressStream(unpacker->zstd, out, in);
    } else if (unpacker->method == ELFCOMPRESS_ZLIB) {
        z_stream *zlib = &unpacker->zlib;
        zlib->next_in = (Bytef *)in->src;
        zlib->avail_in = (uInt)in->size;
        zlib->next_out = out->dst;
        zlib->avail_out = (uInt)out->size;
        if (inflate(zlib, Z_NO_FLUSH) < 0)
            return;
        in->pos = in->size - zlib->avail_in;
        out->pos = out->size - zlib->avail_out;
    } else if (unpacker->method == 0) {
        in->pos = out->pos = MIN(in->size, out->size);
        memcpy(out->dst, in->src, out->pos);
    }
}

/* libdeflate takes a third of zlib's time, but only for what is whole in memory. */
static bool append_at_once(Elf *elf, uint64_t offset, size_t size, int to, GError **error) {
    size_t file_size;
    const char *file = elf_rawfile(elf, &file_size);
    g_autofree uint8_t *contents = g_malloc(size);
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    bool unpacked = inflater && offset < file_size &&
                    libdeflate_zlib_decompress(inflater, file + offset, file_size - offset,
                                               contents, size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return unpacked ? write_temporary_file(to, contents, size, error)
                    : fail_with(error, ERROR_MALFORMED, "it cannot be unpacked");
}

static bool append_in_chunks(int from, uint64_t offset, const GElf_Chdr *packing, int to,
                             GError **error) {
    struct unpacker unpacker = {packing->ch_type, .zstd = ZSTD_createDStream()};
    inflateInit(&unpacker.zlib);
    struct file_window window = {.fd = from};
    g_autofree uint8_t *chunk = g_malloc(CHUNK_SIZE);
    bool copied = true;
    for (uint64_t left = packing->ch_size; copied && left > 0;) {
        ZSTD_inBuffer in = {0};
        in.src = file_window_peek(&window, offset, 1, &in.size);
        ZSTD_outBuffer out = {chunk, MIN(left, CHUNK_SIZE), 0};
        unpack(&unpacker, &in, &out);
        copied = in.pos || out.pos ? write_temporary_file(to, chunk, out.pos, error)
                                   : fail_with(error, ERROR_MALFORMED, "it cannot be unpacked");
        offset += in.pos;
        left -= out.pos;
    }
    file_window_drop(&window);
    inflateEnd(&unpacker.zlib);
    ZSTD_freeDStream(unpacker.zstd);
    return copied;
}

/* An ELF file with nothing but the sections above, whose contents follow this. */
struct unpacked_head {
    Elf64_Ehdr file;
    Elf64_Shdr unused;
    Elf64_Shdr sections[SECTION_COUNT];
    char names[sizeof section_names];
};

static bool write_unpacked(Elf *elf, int from, int to, GError **error) {
    struct unpacked_head head = {.sections[0] = {.sh_type = SHT_STRTAB,
                                                 .sh_offset = offsetof(struct unpacked_head, names),
                                                 .sh_size = sizeof head.names}};
    memcpy(head.names, section_names, sizeof head.names);
    head.file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_version = EV_CURRENT,
        .e_shoff = offsetof(struct unpacked_head, unused),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = 1 + SECTION_COUNT,
        .e_shstrndx = 1,
    };
    GElf_Chdr packings[SECTION_COUNT] = {0};
    uint64_t sources[SECTION_COUNT] = {0};
    uint64_t end = sizeof head;
    for (size_t i = 1; i < SECTION_COUNT; i++) {
        sources[i] = find_contents(elf, from, section_names[i], &packings[i]);
        if (!sources[i])
            continue;
        if (packings[i].ch_size > UNPACKED_MAX - end)
            return fail_with(error, ERROR_UNSUPPORTED, "it unpacks to more than 4 GiB");
        head.sections[i] = (Elf64_Shdr){(Elf64_Word)(i * sizeof *section_names), SHT_PROGBITS,
                                        .sh_offset = end, .sh_size = packings[i].ch_size};
        end += packings[i].ch_size;
    }
    bool written = write_temporary_file(to, &head, sizeof head, error);
    for (size_t i = 1; written && i < SECTION_COUNT; i++)
        written = packings[i].ch_type == ELFCOMPRESS_ZLIB && packings[i].ch_size - 1 < AT_ONCE_MAX
                      ? append_at_once(elf, sources[i], packings[i].ch_size, to, error)
                      : append_in_chunks(from, sources[i], &packings[i], to, error);
    return written;
}

/* Else libelf would read all of the file into memory that must not be paged out. */
static bool can_map(int fd, size_t size) {
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    return bytes != MAP_FAILED && munmap(bytes, size) == 0;
}

/* Takes the descriptor over. */
static struct debug_sections *map_file(int fd, GError **error) {
    struct debug_sections *sections = g_new0(struct debug_sections, 1);
    sections->fd = fd = hold_descriptor(fd, HOLD_IF_POSSIBLE);
    if (fd < 0)
        errno = EMFILE;
    else if (fstat(fd, &sections->status) == 0 && can_map(fd, (size_t)sections->status.st_size))
        sections->elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    if (sections->elf)
        return sections;
    fail_with(error, ERROR_SYSTEM, "cannot map it: %s", g_strerror(errno));
    debug_sections_free(sections);
    return NULL;
}

struct debug_sections *debug_sections_map(int fd, GError **error) {
    struct debug_sections *sections = map_file(fcntl(fd, F_DUPFD_CLOEXEC, 0), error);
    if (!sections || !has_compressed_sections(sections->elf))
        return sections;
    int copy = open_temporary_file(error);
    bool written = copy >= 0 && write_unpacked(sections->elf, fd, copy, error);
    debug_sections_free(sections);
    if (written)
        return map_file(copy, error);
    close_if_open(copy);
    return NULL;
}

void debug_sections_free(struct debug_sections *sections) {
    if (!sections)
        return;
    elf_end(sections->elf);
    close_if_open(sections->fd);
    g_free(sections);
}

bool debug_sections_changed(const struct debug_sections *sections) {
    struct stat now;
    return sections && (fstat(sections->fd, &now) != 0 || now.st_size != sections->status.st_size ||
                        memcmp(&now.st_mtim, &sections->status.st_mtim, sizeof now.st_mtim) != 0);
}

void debug_sections_page_out(const struct debug_sections *sections) {
    size_t size;
    char *bytes = sections ? elf_rawfile(sections->elf, &size) : NULL;
    if (bytes)
        madvise(bytes, size, MADV_DONTNEED);
}

void debug_sections_pass(const struct debug_sections *sections, uint64_t offset,
                         uint64_t *paged_out) {
    if (offset - *paged_out < PAGE_OUT_STRIDE)
        return;
    *paged_out = offset;
    debug_sections_page_out(sections);
}
