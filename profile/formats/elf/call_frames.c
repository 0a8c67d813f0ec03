#include "profile/formats/elf/call_frames.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <glib.h>
#include <unistd.h>

#define DWARF_RSP 7
#define WORD 8

struct call_frames {
    Elf *elf;
    Dwarf_CFI *rules;
};

struct call_frames *call_frames_read(int fd) {
    if (fd < 0)
        return NULL;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Ehdr header;
    Dwarf_CFI *rules = NULL;
    if (gelf_getehdr(elf, &header) && header.e_machine == EM_X86_64)
        rules = dwarf_getcfi_elf(elf);
    if (rules)
        elf_cntl(elf, ELF_C_FDDONE);
    else
        elf_end(elf);
    close(fd);
    return rules ? g_memdup2(&(struct call_frames){elf, rules}, sizeof(struct call_frames)) : NULL;
}

void call_frames_free(struct call_frames *frames) {
    if (!frames)
        return;
    dwarf_cfi_end(frames->rules);
    elf_end(frames->elf);
    g_free(frames);
}

struct frame_rule call_frames_rule(struct call_frames *frames, uint64_t address) {
    g_autofree Dwarf_Frame *frame = NULL;
    Dwarf_Op *cfa;
    size_t count;
    if (!frames || dwarf_cfi_addrframe(frames->rules, address, &frame) != 0 ||
        dwarf_frame_cfa(frame, &cfa, &count) != 0 || count != 1 || cfa->atom != DW_OP_bregx)
        return (struct frame_rule){FRAME_UNKNOWN, 0};
    if (cfa->number != DWARF_RSP || cfa->number2 < WORD)
        return (struct frame_rule){FRAME_BUILT, 0};
    return (struct frame_rule){FRAME_NOT_BUILT, cfa->number2 - WORD};
}
