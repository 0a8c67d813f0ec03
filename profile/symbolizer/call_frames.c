#include "profile/symbolizer/call_frames.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define DWARF_RSP 7
#define WORD 8

#define PUSH_RBP 0x55
#define RET 0xc3
#define RET_AND_POP 0xc2

struct call_frames {
    Elf *elf;
    Dwarf_CFI *rules;
};

struct call_frames *call_frames_read(int fd) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    GElf_Ehdr header;
    Dwarf_CFI *rules = NULL;
    if (gelf_getehdr(elf, &header) && header.e_machine == EM_X86_64)
        rules = dwarf_getcfi_elf(elf);
    if (!rules) {
        elf_end(elf);
        return NULL;
    }
    elf_cntl(elf, ELF_C_FDDONE);
    return g_memdup2(&(struct call_frames){elf, rules}, sizeof(struct call_frames));
}

void call_frames_free(struct call_frames *frames) {
    if (!frames)
        return;
    dwarf_cfi_end(frames->rules);
    elf_end(frames->elf);
    g_free(frames);
}

enum frame_state call_frames_state(struct call_frames *frames, uint64_t address,
                                   uint64_t *return_offset) {
    g_autofree Dwarf_Frame *frame = NULL;
    Dwarf_Op *rule;
    size_t count;
    if (!frames || dwarf_cfi_addrframe(frames->rules, address, &frame) != 0 ||
        dwarf_frame_cfa(frame, &rule, &count) != 0 || count != 1 || rule->atom != DW_OP_bregx)
        return FRAME_STATE_UNKNOWN;
    if (rule->number != DWARF_RSP || rule->number2 < WORD)
        return FRAME_STATE_BUILT;
    *return_offset = rule->number2 - WORD;
    return FRAME_STATE_MISSING;
}

/* mov rbp, rsp has two encodings. */
static bool sets_frame_pointer(const uint8_t *code) {
    return memcmp(code, "\x48\x89\xe5", 3) == 0 || memcmp(code, "\x48\x8b\xec", 3) == 0;
}

enum frame_state frame_state_from_code(int fd, uint64_t offset, uint64_t *return_offset) {
#ifdef __x86_64__
    const bool x86_64 = true;
#else
    const bool x86_64 = false;
#endif
    uint8_t around[5] = {0};
    if (!x86_64 || pread(fd, around, sizeof around, (off_t)(offset - 1)) < 2)
        return FRAME_STATE_UNKNOWN;
    const uint8_t *code = around + 1;
    if (*code == RET || *code == RET_AND_POP || (*code == PUSH_RBP && sets_frame_pointer(code + 1)))
        *return_offset = 0;
    else if (code[-1] == PUSH_RBP && sets_frame_pointer(code))
        *return_offset = WORD;
    else
        return FRAME_STATE_UNKNOWN;
    return FRAME_STATE_MISSING;
}
