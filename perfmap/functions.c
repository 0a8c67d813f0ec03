/* The public calls that describe an interpreter and its functions. */
#include <errno.h>

#include "perfmap/base/clock.h"
#include "perfmap/library.h"

static struct call enter_with_batch(struct perfmap *map, bool has_items, size_t count) {
    return (count && !has_items) || count > INT32_MAX ? (struct call){.error = -EINVAL}
                                                      : pm_enter(map);
}

static int deliver(struct library *library, uint64_t now_ns, int result) {
    pm_sinks_add_to_journal(&library->sinks, &library->interpreters.changes, now_ns);
    pm_buffer_reset(&library->interpreters.changes);
    pm_disk_enforce_limit(&library->disk_limit);
    pm_pool_collect(&library->pool);
    return result;
}

int perfmap_describe_interpreter(struct perfmap *map, const struct perfmap_interpreter *ranges,
                                 size_t count) {
    SCOPED_CALL call = enter_with_batch(map, ranges, count);
    if (call.error)
        return call.error;
    uint64_t now_ns = monotonic_ns();
    return deliver(call.library, now_ns,
                   pm_interpreters_describe(&call.library->interpreters, ranges, count, now_ns));
}

int perfmap_publish_functions(struct perfmap *map, const struct perfmap_function *functions,
                              size_t count) {
    SCOPED_CALL call = enter_with_batch(map, functions, count);
    if (call.error)
        return call.error;
    uint64_t now_ns = monotonic_ns();
    return deliver(call.library, now_ns,
                   pm_functions_publish(&call.library->interpreters, functions, count, now_ns));
}

int perfmap_retire_function(struct perfmap *map, uint64_t id, uint64_t time_ns) {
    SCOPED_CALL call = pm_enter(map);
    if (call.error)
        return call.error;
    uint64_t now_ns = monotonic_ns();
    time_ns = time_ns ? smaller(time_ns, now_ns) : now_ns;
    return deliver(call.library, now_ns,
                   pm_function_retire(&call.library->interpreters, id, time_ns));
}

int perfmap_move_function(struct perfmap *map, uint64_t from, uint64_t to) {
    SCOPED_CALL call = pm_enter(map);
    if (call.error)
        return call.error;
    uint64_t now_ns = monotonic_ns();
    return deliver(call.library, now_ns,
                   pm_function_move(&call.library->interpreters, from, to, now_ns));
}

int perfmap_lookup_function(struct perfmap *map, uint64_t id, struct perfmap_range *range,
                            char *name, size_t name_size) {
    SCOPED_CALL call = enter_with_batch(map, name, name_size > 0);
    if (call.error)
        return call.error;
    const union interpreter_record *record =
        pm_function_overlap(&call.library->interpreters, id, 1);
    if (!record)
        return -ENOENT;
    const struct perfmap_journal_function *function = &record->function;
    const char *text = (const char *)(function + 1) +
                       function->line_count * sizeof(struct perfmap_journal_line) +
                       function->strings_size;
    if (name_size)
        *(char *)mempcpy(name, text, smaller(function->name_length, name_size - 1)) = '\0';
    if (range)
        *range = (struct perfmap_range){(const void *)record->start, record->size};
    return 0;
}
