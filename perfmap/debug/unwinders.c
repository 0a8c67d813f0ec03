/*
 * Up to GCC 12, libgcc keeps registrations in a list, which makes both removal and the first search
 * quadratic. There, the frames of one stretch of addresses share a registration, and a change
 * registers the new table before it withdraws the old. Later libgcc has a tree that allows no such
 * overlap, and LLVM's libunwind takes one FDE a call: those get each frame by itself.
 */
#include "perfmap/debug/unwinders.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#include "perfmap/debug/unwind.h"
#include "perfmap/files/process.h"

/* libgcc cannot search registrations that interleave, so a stretch must hold no foreign code. */
enum { CACHE_STRETCH = 64 << 10, CALLER_STRETCH = 4 << 10, REST_SECONDS = 10 };

struct frame_group {
    uintptr_t libgcc_object[8];
    struct frame_group *next_resting;
    uint64_t withdrawn_ns;
    size_t count;
    const uint8_t *fdes[]; /* ends in NULL */
};

typedef void frame_fn(const void *fde);
typedef void register_table_fn(const uint8_t **fdes, uintptr_t *object);
typedef void *deregister_table_fn(const uint8_t **fdes);

/* Whatever unwinder the host was linked with. */
extern frame_fn __register_frame __attribute__((weak));
extern frame_fn __deregister_frame __attribute__((weak));

static struct {
    atomic_bool looked_for;
    frame_fn *_Atomic add, *_Atomic remove;
    register_table_fn *_Atomic add_table; /* only for the list */
    deregister_table_fn *_Atomic remove_table;
} libgcc;

/* Threads that race here store the same values. pthread_once could deadlock with the loader. */
static void find_libgcc(void) {
    void *library = dlopen("libgcc_s.so.1", RTLD_NOW);
    if (library) {
        libgcc.add = (frame_fn *)dlsym(library, "__register_frame");
        libgcc.remove = (frame_fn *)dlsym(library, "__deregister_frame");
        bool from_gcc_13 = dlvsym(library, "__truncdfbf2", "GCC_13.0.0") != NULL;
        if (!from_gcc_13) {
            libgcc.add_table = (register_table_fn *)dlsym(library, "__register_frame_info_table");
            libgcc.remove_table = (deregister_table_fn *)dlsym(library, "__deregister_frame_info");
        }
    }
    dlerror();
    libgcc.looked_for = true;
}

void pm_unwinders_prepare(const struct perfmap_symbol *symbols, size_t count) {
    for (size_t i = 0; symbols && i < count && !libgcc.looked_for; i++) {
        const struct perfmap_details *details = symbols[i].details;
        if (details && details->size >= sizeof *details && (details->frame || details->eh_frame))
            find_libgcc();
    }
}

static bool host_has_another_unwinder(void) {
    return __register_frame && __deregister_frame && __register_frame != libgcc.add;
}

static uintptr_t stretch_of(const struct symbol *symbol) {
    return align_down(symbol->start,
                      symbol->traits & SYMBOL_INSTALLED ? CACHE_STRETCH : CALLER_STRETCH);
}

static const uint8_t *fde_of(const struct unwind *unwind) {
    return unwind->loaded + unwind->fde_offset;
}

static void free_rested(struct unwinders *unwinders, uint64_t withdrawn_before_ns) {
    while (unwinders->resting && unwinders->resting->withdrawn_ns < withdrawn_before_ns) {
        struct frame_group *group = unwinders->resting;
        unwinders->resting = group->next_resting;
        free(group);
    }
}

/* After a search, libgcc reads its object outside its lock, so one that it has searched rests. */
static void withdraw(struct unwinders *unwinders, struct frame_group *group) {
    if (!libgcc.remove_table(group->fdes))
        return;
    bool searched = group->libgcc_object[0] != UINTPTR_MAX;
    if (!searched) {
        free(group);
        return;
    }
    group->withdrawn_ns = monotonic_ns();
    free_rested(unwinders,
                group->withdrawn_ns - smaller(group->withdrawn_ns, REST_SECONDS * NS_PER_SECOND));
    if (unwinders->resting)
        unwinders->last_resting->next_resting = group;
    else
        unwinders->resting = group;
    unwinders->last_resting = group;
}

static int regroup(struct unwinders *unwinders, uintptr_t stretch, struct symbol *const *added,
                   size_t added_count, const uint8_t *removed) {
    struct frame_group *old = pm_index_get(&unwinders->groups, stretch);
    size_t old_count = old ? old->count : 0;
    if (old_count == 1 && removed) {
        pm_index_remove(&unwinders->groups, stretch);
        withdraw(unwinders, old);
        return 0;
    }
    struct frame_group *group =
        malloc(sizeof *group + (old_count + added_count + 1) * sizeof group->fdes[0]);
    if (!group)
        return -ENOMEM;
    *group = (struct frame_group){0};
    const uint8_t **end = group->fdes;
    for (size_t i = 0; i < old_count; i++)
        if (old->fdes[i] != removed)
            *end++ = old->fdes[i];
    for (size_t i = 0; i < added_count; i++)
        if (symbol_unwind(added[i]))
            *end++ = fde_of(symbol_unwind(added[i]));
    *end = NULL;
    group->count = (size_t)(end - group->fdes);
    if (old) {
        pm_index_replace(&unwinders->groups, stretch, group);
    } else if (pm_index_insert(&unwinders->groups, stretch, 1, group) < 0) {
        free(group);
        return -ENOMEM;
    }
    libgcc.add_table(group->fdes, group->libgcc_object);
    if (old)
        withdraw(unwinders, old);
    return 0;
}

static int add_stretch(struct unwinders *unwinders, struct symbol *const *symbols, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (symbol_unwind(symbols[i]))
            pm_unwind_place(symbol_unwind(symbols[i]), symbols[i]->start, symbols[i]->size);
    if (libgcc.add_table && regroup(unwinders, stretch_of(symbols[0]), symbols, count, NULL) < 0)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        struct unwind *unwind = symbol_unwind(symbols[i]);
        if (!unwind)
            continue;
        if (libgcc.add && !libgcc.add_table)
            libgcc.add(fde_of(unwind));
        if (host_has_another_unwinder())
            __register_frame(fde_of(unwind));
        unwind->registered = true;
    }
    return 0;
}

int pm_unwinders_add(struct unwinders *unwinders, struct symbol *const *symbols, size_t count) {
    int error = 0;
    for (size_t first = 0, end; first < count; first = end) {
        end = first + 1;
        if (!symbol_unwind(symbols[first]))
            continue;
        while (end < count && stretch_of(symbols[end]) == stretch_of(symbols[first]))
            end++;
        if (add_stretch(unwinders, symbols + first, end - first) < 0)
            error = -ENOMEM;
    }
    return error;
}

void pm_unwinders_remove(struct unwinders *unwinders, const struct symbol *symbol) {
    struct unwind *unwind = symbol_unwind(symbol);
    if (!unwind || !unwind->registered)
        return;
    if (host_has_another_unwinder())
        __deregister_frame(fde_of(unwind));
    if (libgcc.add && !libgcc.add_table)
        libgcc.remove(fde_of(unwind));
    if (libgcc.add_table && regroup(unwinders, stretch_of(symbol), NULL, 0, fde_of(unwind)) < 0)
        pm_unwind_place(unwind, symbol->start, 0);
    else
        unwind->registered = false;
}

void pm_unwinders_destroy(struct unwinders *unwinders) {
    free_rested(unwinders, UINT64_MAX);
}
