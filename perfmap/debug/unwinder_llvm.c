/*
 * LLVM's libunwind keeps all frames in one array, and scans it for each removal. One scan removes
 * all that were added as the same section, so frames are added in groups.
 *
 * Installed frames are one group, where retired ones stay until they are the majority, or until
 * their addresses may get other code. The caller's memory may get that at any time, and an old
 * frame would hide a new one. So those groups are swept before the call returns, and are small.
 */
#include <errno.h>
#include <stdlib.h>

#include "perfmap/debug/unwinders.h"

extern void __unw_add_dynamic_eh_frame_section(uintptr_t start) __attribute__((weak));
extern void __unw_remove_dynamic_eh_frame_section(uintptr_t start) __attribute__((weak));

enum {
    PUBLISHED_GROUP_SIZE = 32
};

struct llvm_frame {
    struct llvm_frame *next;
    struct llvm_group *group;      /* NULL once it is retired */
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

struct llvm_group {
    struct section sections[2];
    size_t current; /* of those */
    struct llvm_frame *frames;
    size_t live, retired;
    struct llvm_group *next_unswept;
};

static struct llvm_group installed, *filling, *unswept;

static void add_to_section(const struct llvm_frame *frame) {
    struct section *section = &frame->group->sections[frame->group->current];
    *section = (struct section){.length_escape = UINT32_MAX,
                                .length = (uintptr_t)frame->entries - (uintptr_t)section -
                                          offsetof(struct section, id),
                                .version = 1};
    __unw_add_dynamic_eh_frame_section((uintptr_t)section);
}

static struct llvm_group *group_for(const struct symbol *symbol) {
    if (symbol->traits & SYMBOL_INSTALLED)
        return &installed;
    if (!filling || filling->live == PUBLISHED_GROUP_SIZE)
        filling = calloc(1, sizeof *filling);
    return filling;
}

int pm_llvm_unwinder_add(struct unwind *unwind, const struct symbol *symbol) {
    if (!__unw_add_dynamic_eh_frame_section || !__unw_remove_dynamic_eh_frame_section)
        return 0;
    size_t size = unwind->loaded_size - sizeof(uint32_t);
    struct llvm_group *group = group_for(symbol);
    struct llvm_frame *frame = group ? malloc(sizeof *frame + size + sizeof section_end) : NULL;
    if (!frame)
        return -ENOMEM;
    *frame = (struct llvm_frame){.next = group->frames, .group = group};
    memcpy(mempcpy(frame->entries, unwind->loaded, size), section_end, sizeof section_end);
    unwind->llvm_frame = group->frames = frame;
    group->live++;
    add_to_section(frame);
    return 0;
}

void pm_llvm_unwinder_remove(struct unwind *unwind) {
    struct llvm_group *group = unwind->llvm_frame->group;
    unwind->llvm_frame->group = NULL;
    unwind->llvm_frame = NULL;
    group->live--;
    if (!group->retired++ && group != &installed) {
        group->next_unswept = unswept;
        unswept = group;
    }
}

/* Other threads may be unwinding, so live frames enter the new section before the old one goes. */
static void sweep(struct llvm_group *group) {
    const struct section *old = &group->sections[group->current];
    group->current = !group->current;
    for (struct llvm_frame **link = &group->frames, *frame; (frame = *link);) {
        if (frame->group) {
            add_to_section(frame);
            link = &frame->next;
        } else {
            *link = frame->next;
            free(frame);
        }
    }
    __unw_remove_dynamic_eh_frame_section((uintptr_t)old);
    group->retired = 0;
}

void pm_llvm_unwinder_commit(void) {
    if (installed.retired > installed.live)
        sweep(&installed);
    while (unswept) {
        struct llvm_group *group = unswept;
        unswept = group->next_unswept;
        sweep(group);
        if (!group->live && group != filling)
            free(group);
    }
}

void pm_llvm_unwinder_flush(void) {
    if (installed.retired)
        sweep(&installed);
}
