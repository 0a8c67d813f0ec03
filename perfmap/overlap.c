#include "perfmap/overlap.h"

#include "perfmap/library.h"

bool pm_overlaps_symbol(struct perfmap *map, const void *code, size_t size) {
    SCOPED_CALL call = pm_enter(map);
    uintptr_t start = (uintptr_t)code;
    return !call.error && pm_registry_overlap(&call.library->registry, start, start + size);
}

bool pm_overlaps_function(struct perfmap *map, uint64_t id, uint32_t id_count) {
    SCOPED_CALL call = pm_enter(map);
    return !call.error && pm_function_overlap(&call.library->interpreters, id, id_count);
}
