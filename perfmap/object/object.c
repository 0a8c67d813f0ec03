/* Publishing and retiring an ELF object. */
#include "perfmap/base/clock.h"
#include "perfmap/base/sized.h"
#include "perfmap/library.h"
#include "perfmap/object/functions.h"

struct perfmap_published_object {
    /* Of its events. An earlier or later symbol at one of these addresses is another's. */
    uint64_t first_sequence, last_sequence;
    size_t count;
    uintptr_t starts[];
};

static int publish(struct perfmap *map, const struct perfmap_symbol *given, size_t count,
                   uint8_t traits, struct perfmap_published_object **out) {
    pm_unwinders_prepare(given, count);
    SCOPED_CALL call = pm_enter(map);
    struct library *library = call.library;
    struct symbol **symbols;
    int error = call.error ?: pm_prepare_published(library, given, count, &symbols);
    if (error)
        return error;
    struct perfmap_published_object *object = malloc(sizeof *object + count * sizeof(uintptr_t));
    if (!object) {
        pm_discard_symbols(library, symbols, count);
        return -ENOMEM;
    }
    *object = (struct perfmap_published_object){.count = count};
    for (size_t i = 0; i < count; i++) {
        object->starts[i] = (uintptr_t)given[i].code;
        symbols[i]->traits |= traits;
    }
    object->first_sequence = library->registry.sequence + 1;
    error = pm_publish_symbols(library, symbols, count);
    object->last_sequence = library->registry.sequence;
    if (error || !out)
        free(object);
    else
        *out = object;
    return error;
}

int perfmap_publish_object(struct perfmap *map, const struct perfmap_object *given,
                           struct perfmap_published_object **out) {
    struct perfmap_object object;
    if (!given || read_sized(&object, sizeof object, &given->size) < 0)
        return -EINVAL;
    struct object_functions functions;
    int error = pm_object_functions_read(&functions, &object)
                    ?: publish(map, functions.symbols, functions.all.count, SYMBOL_FROM_ELF, out);
    pm_object_functions_free(&functions);
    return error;
}

int perfmap_publish_as_object(struct perfmap *map, const struct perfmap_symbol *symbols,
                              size_t count, struct perfmap_published_object **out) {
    return publish(map, symbols, count, 0, out);
}

static int retire(struct perfmap *map, const struct perfmap_published_object *object) {
    SCOPED_CALL call = pm_enter(map);
    if (call.error)
        return call.error;
    struct library *library = call.library;
    uint64_t now_ns = monotonic_ns();
    int result = 0;
    for (size_t i = 0; i < object->count; i++) {
        struct symbol *symbol = pm_index_get(&library->registry.symbols, object->starts[i]);
        if (symbol && symbol->sequence >= object->first_sequence &&
            symbol->sequence <= object->last_sequence)
            result = pm_registry_retire(&library->registry, symbol, now_ns) ?: result;
    }
    pm_deliver(library, now_ns);
    return result;
}

int perfmap_retire_object(struct perfmap *map, struct perfmap_published_object *object) {
    int error = object ? retire(map, object) : 0;
    free(object);
    return error;
}
