/*
 * Up to GCC 12, libgcc keeps registrations in a list, which makes both removal and the first search
 * quadratic. There, the frames of one region of addresses share a registration, and a change
 * registers the new table before it withdraws the old. Later libgcc has a tree that allows no such
 * overlap, so it gets each frame by itself.
 */
#include "perfmap/debug/unwinders.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#include "perfmap/base/clock.h"

/* libgcc cannot search registrations that interleave, so a region must hold no foreign code. */
enum {
    CACHE_REGION = 64 << 10,
    CALLER_REGION = 4 << 10,
    LIBGCC_OBJECT_WORDS = 8,
    SPARE_FDES = 64
};

struct frame_group {
    uintptr_t libgcc_object[LIBGCC_OBJECT_WORDS];
    struct frame_group *next_delayed;
    uint64_t withdrawn_ns;
    uintptr_t region;
    size_t count, capacity;
    const uint8_t **fdes; /* ends in NULL; freed at deregistration */
};

typedef void frame_fn(const void *fde);
/* `frames` is one FDE, or for a table an array of them. */
typedef void register_fn(const void *frames, uintptr_t *object, void *text_base, void *data_base);
typedef uintptr_t *deregister_fn(const void *frames);

/* Whatever unwinder the host was linked with. */
extern frame_fn __register_frame __attribute__((weak));
extern frame_fn __deregister_frame __attribute__((weak));

static struct {
    atomic_bool looked_for;
    frame_fn *_Atomic register_frame;
    register_fn *_Atomic add;
    register_fn *_Atomic add_table; /* only up to GCC 12 */
    deregister_fn *_Atomic remove;
} libgcc;

/* Threads that race here store the same values. pthread_once could deadlock with the loader. */
static void find_libgcc(void) {
    void *library = dlopen("libgcc_s.so.1", RTLD_NOW);
    if (library) {
        libgcc.register_frame = (frame_fn *)dlsym(library, "__register_frame");
        /* The shorter names call these, for which LLVM's libunwind interposes empty functions. */
        libgcc.remove = (deregister_fn *)dlsym(library, "__deregister_frame_info_bases");
        bool from_gcc_13 = dlsym(library, "__truncdfbf2") != NULL;
        if (from_gcc_13)
            libgcc.add = (register_fn *)dlsym(library, "__register_frame_info_bases");
        else
            libgcc.add_table = (register_fn *)dlsym(library, "__register_frame_info_table_bases");
    }
    dlerror();
    libgcc.looked_for = true;
}

void pm_unwinders_prepare(const struct perfmap_symbol *symbols, size_t count) {
    if (libgcc.looked_for)
        return;
    for (size_t i = 0; symbols && i < count; i++) {
        const struct perfmap_details *details = symbols[i].details;
        if (symbols[i].flags & PERFMAP_UNWIND_FOR_TOOLS)
            continue;
        if (details && details->size >= sizeof *details && (details->frame || details->eh_frame)) {
            find_libgcc();
            return;
        }
    }
}

static bool host_has_another_unwinder(void) {
    return __register_frame && __deregister_frame && __register_frame != libgcc.register_frame;
}

static uintptr_t region_of(const struct symbol *symbol) {
    return align_down(symbol->start,
                      symbol->traits & SYMBOL_INSTALLED ? CACHE_REGION : CALLER_REGION);
}

static const uint8_t *fde_of(const struct unwind *unwind) {
    return unwind->loaded + unwind->fde_offset;
}

static void free_expired(struct unwinders *unwinders, uint64_t withdrawn_before_ns) {
    while (unwinders->delayed && unwinders->delayed->withdrawn_ns < withdrawn_before_ns) {
        struct frame_group *group = unwinders->delayed;
        unwinders->delayed = group->next_delayed;
        free(group);
    }
}

/* libgcc reads its object outside its lock after a search, so a group that it has searched is
 * freed only after a grace period. */
static void withdraw(struct unwinders *unwinders, struct frame_group *group) {
    if (!libgcc.remove(group->fdes))
        return;
    free(group->fdes);
    bool searched = group->libgcc_object[0] != UINTPTR_MAX;
    if (!searched) {
        free(group);
        return;
    }
    group->withdrawn_ns = monotonic_ns();
    free_expired(unwinders, group->withdrawn_ns - smaller(group->withdrawn_ns, UNWINDER_GRACE_NS));
    if (unwinders->delayed)
        unwinders->last_delayed->next_delayed = group;
    else
        unwinders->delayed = group;
    unwinders->last_delayed = group;
}

static void register_pending(struct unwinders *unwinders) {
    struct frame_group *pending = unwinders->pending;
    if (!pending)
        return;
    unwinders->pending = NULL;
    struct frame_group *old = pm_index_get(&unwinders->groups, pending->region);
    pending->fdes[pending->count] = NULL;
    if (pending->count) {
        pm_index_replace(&unwinders->groups, pending->region, pending);
        libgcc.add_table(pending->fdes, pending->libgcc_object, NULL, NULL);
    } else {
        pm_index_remove(&unwinders->groups, pending->region);
    }
    if (old != pending)
        withdraw(unwinders, old);
    if (!pending->count) {
        free(pending->fdes);
        free(pending);
    }
}

static struct frame_group *pending_group(struct unwinders *unwinders, uintptr_t region) {
    struct frame_group *pending = unwinders->pending;
    if (pending && pending->region == region && pending->count < pending->capacity)
        return pending;
    register_pending(unwinders);
    struct frame_group *old = pm_index_get(&unwinders->groups, region);
    size_t count = old ? old->count : 0, capacity = count + SPARE_FDES;
    pending = malloc(sizeof *pending);
    const uint8_t **fdes = malloc((capacity + 1) * sizeof *fdes);
    if (!pending || !fdes ||
        (!old && pm_index_insert(&unwinders->groups, region, 1, pending) < 0)) {
        free(pending);
        free(fdes);
        return NULL;
    }
    *pending =
        (struct frame_group){.region = region, .count = count, .capacity = capacity, .fdes = fdes};
    if (old)
        memcpy(pending->fdes, old->fdes, count * sizeof pending->fdes[0]);
    return unwinders->pending = pending;
}

void pm_unwinders_commit(struct unwinders *unwinders) {
    register_pending(unwinders);
    pm_llvm_unwinder_commit();
}

int pm_unwinders_add(struct unwinders *unwinders, const struct symbol *symbol) {
    struct unwind *unwind = symbol_unwind(symbol);
    pm_unwind_place(unwind, symbol->start, symbol->size);
    if (symbol->flags & PERFMAP_UNWIND_FOR_TOOLS)
        return 0;
    if (libgcc.add_table) {
        struct frame_group *pending = pending_group(unwinders, region_of(symbol));
        if (!pending)
            return -ENOMEM;
        pending->fdes[pending->count++] = fde_of(unwind);
    } else if (libgcc.add) {
        uintptr_t *object = malloc(LIBGCC_OBJECT_WORDS * sizeof *object);
        if (!object)
            return -ENOMEM;
        libgcc.add(fde_of(unwind), object, NULL, NULL);
    }
    int error = pm_llvm_unwinder_add(unwind, symbol);
    if (!unwind->llvm_frame && host_has_another_unwinder())
        __register_frame(fde_of(unwind));
    unwind->registered = true;
    return pm_nongnu_unwinder_add(unwind, symbol) ?: error;
}

void pm_unwinders_remove(struct unwinders *unwinders, const struct symbol *symbol) {
    struct unwind *unwind = symbol_unwind(symbol);
    if (!unwind || !unwind->registered)
        return;
    if (unwind->nongnu_frame)
        pm_nongnu_unwinder_remove(unwind);
    if (unwind->llvm_frame)
        pm_llvm_unwinder_remove(unwind);
    else if (host_has_another_unwinder())
        __deregister_frame(fde_of(unwind));
    if (libgcc.add_table) {
        struct frame_group *pending = pending_group(unwinders, region_of(symbol));
        if (!pending) {
            pm_unwind_place(unwind, symbol->start, 0);
            return;
        }
        size_t at = 0;
        while (pending->fdes[at] != fde_of(unwind))
            at++;
        memmove(&pending->fdes[at], &pending->fdes[at + 1],
                (--pending->count - at) * sizeof *pending->fdes);
    } else if (libgcc.add) {
        free(libgcc.remove(fde_of(unwind)));
    }
    unwind->registered = false;
}

void pm_unwinders_destroy(struct unwinders *unwinders) {
    free_expired(unwinders, UINT64_MAX);
}
