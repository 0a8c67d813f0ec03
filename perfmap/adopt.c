/* Probes on another generator's pages. */
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "perfmap/base/clock.h"
#include "perfmap/library.h"

int perfmap_handle_faults(struct perfmap *map, enum perfmap_fault_handler handler) {
    if (handler != PERFMAP_FAULTS_LIBRARY && handler != PERFMAP_FAULTS_CALLER)
        return -EINVAL;
    SCOPED_CALL call = pm_enter(map);
    if (call.error)
        return call.error;
    struct adoption *adoption = &call.library->cache.adoption;
    int error = handler == PERFMAP_FAULTS_LIBRARY ? pm_faults_serve(adoption) : 0;
    if (!error)
        adoption->handler = handler;
    return error;
}

int perfmap_adopt_pages(struct perfmap *map, void *start, size_t size) {
    uintptr_t at = (uintptr_t)start;
    if (size > PERFMAP_CODE_MAX)
        return -E2BIG;
    if (!at || at + size < at || (at | size) % (uintptr_t)getpagesize())
        return -EINVAL;
    SCOPED_CALL call = pm_enter(map);
    if (call.error || !size)
        return call.error;
    if (pm_cache_overlaps(&call.library->cache, at, size))
        return -EINVAL;
    /* This fails where a page is not mapped. */
    if (msync(start, size, MS_ASYNC) < 0)
        return -EFAULT;
    /* The host may have put its old handler back. */
    struct adoption *adoption = &call.library->cache.adoption;
    int error = adoption->handler == PERFMAP_FAULTS_LIBRARY ? pm_faults_serve(adoption) : 0;
    error = error ?: pm_adoption_adopt(&call.library->cache, at, at + size);
    pm_deliver(call.library, monotonic_ns());
    return error;
}

int perfmap_release_page(struct perfmap *map, const void *address) {
    return map ? pm_adoption_release(&map->library->cache.adoption, (uintptr_t)address) : -EINVAL;
}
