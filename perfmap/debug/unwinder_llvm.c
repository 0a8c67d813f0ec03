/*
 * LLVM's libunwind keeps all frames in one array, and scans it for each removal. One scan removes
 * all that were added as the same section. So installed frames are all added as one section, and
 * retired ones stay until they are the majority, or until their addresses may get other code.
 */
#include <errno.h>
#include <stdlib.h>

#include "perfmap/debug/unwinders.h"

extern void __unw_add_dynamic_eh_frame_section(uintptr_t start) __attribute__((weak));
extern void __unw_remove_dynamic_eh_frame_section(uintptr_t start) __attribute__((weak));

struct llvm_frame {
    struct llvm_frame *next;
    bool retired;
    _Alignas(8) uint8_t entries[]; /* a CIE, an FDE and section_end */
};

/* A section is known by its address. It begins with a CIE that nothing uses, whose length leads to
 * the entries that are being added. */
struct __attribute__((packed)) section {
    uint32_t length_escape;
    uint64_t length;
    uint32_t id;
    uint8_t version, augmentation, code_alignment, data_alignment, return_register;
};

/* A CIE of version 0. Old versions of LLVM read on past a zero word. */
static const uint32_t section_end[] = {8, 0, 0};

static struct section sections[2], *current = sections;
static struct llvm_frame *frames;
static size_t live, retired;

static void add_to_section(const struct llvm_frame *frame) {
    uintptr_t start = (uintptr_t)current;
    *current =
        (struct section){.length_escape = UINT32_MAX,
                         .length = (uintptr_t)frame->entries - start - offsetof(struct section, id),
                         .version = 1};
    __unw_add_dynamic_eh_frame_section(start);
}

int pm_llvm_unwinder_add(struct unwind *unwind) {
    if (!__unw_add_dynamic_eh_frame_section || !__unw_remove_dynamic_eh_frame_section)
        return 0;
    size_t size = unwind->loaded_size - sizeof(uint32_t);
    struct llvm_frame *frame = malloc(sizeof *frame + size + sizeof section_end);
    if (!frame)
        return -ENOMEM;
    *frame = (struct llvm_frame){.next = frames};
    memcpy(mempcpy(frame->entries, unwind->loaded, size), section_end, sizeof section_end);
    unwind->llvm_frame = frames = frame;
    live++;
    add_to_section(frame);
    return 0;
}

void pm_llvm_unwinder_remove(struct unwind *unwind) {
    unwind->llvm_frame->retired = true;
    unwind->llvm_frame = NULL;
    if (++retired > --live)
        pm_llvm_unwinder_flush();
}

/* Other threads may be unwinding, so live frames enter the new section before the old one goes. */
void pm_llvm_unwinder_flush(void) {
    if (!retired)
        return;
    struct section *old = current;
    current = &sections[old == sections];
    for (struct llvm_frame **link = &frames, *frame; (frame = *link);) {
        if (frame->retired) {
            *link = frame->next;
            free(frame);
        } else {
            add_to_section(frame);
            link = &frame->next;
        }
    }
    __unw_remove_dynamic_eh_frame_section((uintptr_t)old);
    retired = 0;
}
