#include "profile/formats/elf/elf_layout.h"

#include <string.h>
#include <unistd.h>

#include "perfmap/base/machine.h"

static void add_segment(struct elf_layout *layout, const GElf_Phdr *header) {
    uint64_t page = (uint64_t)getpagesize();
    uint64_t lead = header->p_vaddr % page;
    struct elf_segment segment = {
        .address = header->p_vaddr - lead,
        .size = (lead + header->p_filesz + page - 1) / page * page,
        .offset = header->p_offset - lead,
        .executable = header->p_flags & PF_X,
    };
    g_array_append_val(layout->segments, segment);
}

/* For g_free. libelf would read the whole table, which has megabytes in a large program. */
static char *read_string(int fd, const GElf_Shdr *table, uint64_t offset) {
    char text[PATH_MAX];
    ssize_t size = offset < table->sh_size
                       ? pread(fd, text, MIN(sizeof text, table->sh_size - offset),
                               (off_t)(table->sh_offset + offset))
                       : 0;
    return size > 0 ? g_strndup(text, strnlen(text, (size_t)size)) : NULL;
}

static void read_dynamic(struct elf_layout *layout, int fd, Elf *elf, Elf_Scn *section,
                         size_t strings_index) {
    GElf_Shdr strings = {0};
    gelf_getshdr(elf_getscn(elf, strings_index), &strings);
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
        g_autofree char *needed =
            entry.d_tag == DT_NEEDED ? read_string(fd, &strings, entry.d_un.d_val) : NULL;
        if (entry.d_tag == DT_FLAGS_1)
            layout->stays |= (entry.d_un.d_val & (DF_1_PIE | DF_1_NODELETE)) != 0;
        else if (entry.d_tag == DT_DEBUG) /* a program's, also where an old linker set no flag */
            layout->stays = true;
        else if (needed)
            g_ptr_array_add(layout->needed, g_path_get_basename(needed));
        else if (entry.d_tag == DT_SONAME && !layout->soname)
            layout->soname = read_string(fd, &strings, entry.d_un.d_val);
    }
}

Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header) {
    size_t names;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            g_strcmp0(elf_strptr(elf, names, header->sh_name), name) == 0)
            return section;
    return NULL;
}

struct elf_layout *elf_layout_read(int fd) {
    struct elf_layout *layout = g_new0(struct elf_layout, 1);
    layout->segments = g_array_new(FALSE, FALSE, sizeof(struct elf_segment));
    layout->needed = g_ptr_array_new_with_free_func(g_free);
    if (fd < 0)
        return layout;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Ehdr file = {0};
    layout->stays = gelf_getehdr(elf, &file) && file.e_type == ET_EXEC;
    layout->is_foreign = file.e_machine != ELF_MACHINE;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_filesz > 0)
            add_segment(layout, &segment);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_DYNAMIC)
            read_dynamic(layout, fd, elf, section, header.sh_link);
    /* Old linkers give every library an entry point. */
    layout->entry = layout->stays || !layout->needed->len ? file.e_entry : 0;
    layout->is_go = elf_section_named(elf, ".go.buildinfo", &header);
    elf_end(elf);
    close(fd);
    return layout;
}

void elf_layout_free(struct elf_layout *layout) {
    if (!layout)
        return;
    g_array_unref(layout->segments);
    g_ptr_array_unref(layout->needed);
    g_free(layout->soname);
    g_free(layout);
}

/* Two segments may share a page of the file, and code is then in the executable one. */
uint64_t elf_layout_address(const struct elf_layout *layout, uint64_t offset) {
    uint64_t address = offset;
    for (guint i = 0; i < layout->segments->len; i++) {
        const struct elf_segment *segment = &g_array_index(layout->segments, struct elf_segment, i);
        if (offset - segment->offset >= segment->size)
            continue;
        address = offset - segment->offset + segment->address;
        if (segment->executable)
            break;
    }
    return address;
}
