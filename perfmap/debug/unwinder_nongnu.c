/*
 * libunwind.so.8 has no __register_frame, but a list that it walks without a lock. _U_dyn_cancel
 * would cut off a thread that stands on the entry. So two empty entries are registered for good,
 * and we link ours in and out between them.
 */
#include <errno.h>
#include <stdlib.h>

#include "perfmap/base/clock.h"
#include "perfmap/debug/unwinders.h"

#if defined(__x86_64__)
#define UNW_NAME(prefix, name) __asm__(prefix "x86_64_" name) __attribute__((weak))
#else
#define UNW_NAME(prefix, name) __asm__(prefix "aarch64_" name) __attribute__((weak))
#endif

enum {
    UNW_INFO_FORMAT_IP_OFFSET = 4
};

/* It begins with a unw_dyn_info_t. */
struct nongnu_frame {
    struct nongnu_frame *_Atomic next;
    struct nongnu_frame *prev;
    uintptr_t start_ip, end_ip, gp;
    int32_t format, pad;
    uintptr_t words[6]; /* the format's members, which later versions put after a load offset */
    struct nongnu_frame *next_delayed;
    uint64_t withdrawn_ns;
};

struct unw_proc_info {
    uintptr_t start_ip, end_ip, lsda, handler, rest[12];
};

extern struct unw_addr_space *unw_local_addr_space UNW_NAME("_UL", "local_addr_space");
extern int unw_get_proc_info_by_ip(struct unw_addr_space *space, uintptr_t ip,
                                   struct unw_proc_info *info, void *argument)
    UNW_NAME("_UL", "get_proc_info_by_ip");
extern void unw_flush_cache(struct unw_addr_space *space, uintptr_t start, uintptr_t end)
    UNW_NAME("_U", "flush_cache");
extern void _U_dyn_register(struct nongnu_frame *info) __attribute__((weak));

static struct nongnu_frame *head, *delayed, *last_delayed;
static size_t first_member; /* in `words` */

/* The layout changed under one soname. Format 0's second member is a handler, which reads back. */
static bool register_ends(void) {
    struct nongnu_frame *ends = calloc(2, sizeof *ends);
    if (!ends)
        return false;
    head = ends;
    head->start_ip = 1, head->end_ip = 2, head->words[2] = 1;
    _U_dyn_register(&ends[1]);
    _U_dyn_register(head);
    struct unw_proc_info info = {0};
    unw_get_proc_info_by_ip(unw_local_addr_space, head->start_ip, &info, NULL);
    first_member = info.handler == 1;
    head->end_ip = 0;
    return true;
}

int pm_nongnu_unwinder_add(struct unwind *unwind, const struct symbol *symbol) {
    static const struct eh_table_row only_row;
    if (!_U_dyn_register || !unw_get_proc_info_by_ip)
        return 0;
    struct nongnu_frame *frame = head || register_ends() ? malloc(sizeof *frame) : NULL;
    if (!frame)
        return -ENOMEM;
    *frame = (struct nongnu_frame){.next = head->next,
                                   .prev = head,
                                   .start_ip = symbol->start,
                                   .end_ip = symbol_end(symbol),
                                   .format = UNW_INFO_FORMAT_IP_OFFSET};
    /* A name, the base of the rows' FDEs, the table's length in words, and the table. */
    const uintptr_t members[] = {0, (uintptr_t)unwind->loaded + unwind->fde_offset, 1,
                                 (uintptr_t)&only_row};
    memcpy(&frame->words[first_member], members, sizeof members);
    frame->next->prev = frame;
    head->next = unwind->nongnu_frame = frame;
    return 0;
}

void pm_nongnu_unwinder_remove(struct unwind *unwind) {
    struct nongnu_frame *frame = unwind->nongnu_frame;
    unwind->nongnu_frame = NULL;
    frame->prev->next = frame->next;
    frame->next->prev = frame->prev;
    unw_flush_cache(unw_local_addr_space, frame->start_ip, frame->end_ip);

    frame->withdrawn_ns = monotonic_ns();
    *(delayed ? &last_delayed->next_delayed : &delayed) = frame;
    last_delayed = frame;
    while (delayed != frame && delayed->withdrawn_ns + UNWINDER_GRACE_NS < frame->withdrawn_ns) {
        struct nongnu_frame *expired = delayed;
        delayed = expired->next_delayed;
        free(expired);
    }
}
