/*
 * perf inject maps each function with its unwind tables behind it, and a later mapping cuts a hole
 * into an earlier one. A compiler leaves no room for tables between its functions. So we pad them
 * until they lie behind a run of functions, in reverse order, and the mappings nest:
 *
 *     f g h  h's tables  g's tables  f's tables
 *         [------------]
 *       [--------------------------]
 *     [----------------------------------------]
 *
 * The padding grows with the square of the number of functions, so it has a budget.
 */
#include "perfmap/object/layout.h"

#include <link.h>

#include "perfmap/debug/unwind.h"

static int add_library(struct dl_phdr_info *library, size_t size, void *starts) {
    (void)size;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        if (library->dlpi_phdr[i].p_type == PT_LOAD) {
            buffer_u64(starts, library->dlpi_addr + library->dlpi_phdr[i].p_vaddr);
            break;
        }
    }
    return 0;
}

void pm_list_libraries(struct buffer *starts) {
    dl_iterate_phdr(add_library, starts);
}

static uintptr_t code_end(const struct symbol *symbol) {
    return symbol->start + align_up(symbol->size, 8);
}

static size_t tables_size(const struct symbol *symbol) {
    return symbol_unwind(symbol) ? align_up(unwind_jitdump_size(symbol_unwind(symbol)), 8) : 0;
}

/* A mapping over a library or over other code would hide that from perf. Gives the first address
 * of either from `start` on, or `end`. */
static uintptr_t first_obstacle(const struct registry *registry, const struct buffer *libraries,
                                uintptr_t start, uintptr_t end) {
    BUFFER_EACH (const uint64_t, library, libraries)
        end = *library >= start ? smaller(end, *library) : end;
    for (const struct symbol *other;
         start < end && (other = pm_registry_overlap(registry, start, end));)
        end = larger(other->start, start);
    return end;
}

/* Gives the padding that it took. A run that is over the budget takes none: few of its stacks
 * would be whole. */
static uint64_t lay_out_run(struct symbol *const *run, size_t count, uintptr_t limit,
                            uint64_t budget) {
    uint64_t padding = 0;
    uintptr_t free_from = code_end(run[count - 1]) + tables_size(run[count - 1]);
    for (size_t i = count - 1; i-- > 0;) {
        /* The padding begins with a copy of the tables. */
        size_t size = tables_size(run[i]);
        uintptr_t start = larger(free_from, code_end(run[i]) + size);
        uint64_t distance = start - code_end(run[i]);
        if (size && start + size <= limit) {
            symbol_unwind(run[i])->jitdump_distance = distance;
            padding += distance;
            free_from = start + size;
        }
    }
    for (size_t i = 0; padding > budget && i < count; i++)
        if (symbol_unwind(run[i]))
            symbol_unwind(run[i])->jitdump_distance = 0;
    return padding > budget ? 0 : padding;
}

/* A run ends where there is room for its tables, or at an obstacle. */
uint64_t pm_lay_out_tables(const struct registry *registry, struct symbol *const *symbols,
                           size_t count, const struct buffer *libraries, uint64_t budget) {
    uint64_t padding = 0, needed = 0;
    for (size_t first = 0, i = 0; i < count; i++) {
        needed += tables_size(symbols[i]);
        /* Twice that holds the tables even where each must lie behind its copy. */
        uintptr_t start = code_end(symbols[i]), end = start + (i == first ? 1 : 2) * needed;
        uintptr_t next = i + 1 < count ? smaller(symbols[i + 1]->start, end) : end;
        uintptr_t limit = first_obstacle(registry, libraries, symbol_end(symbols[i]), next);
        if (limit == next && next < end)
            continue;
        padding += lay_out_run(symbols + first, i + 1 - first, limit, budget - padding);
        first = i + 1;
        needed = 0;
    }
    return padding;
}
