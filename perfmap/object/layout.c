/*
 * perf inject maps each function with its unwind tables behind it, and a later mapping cuts a hole
 * into an earlier one. A compiler leaves no room for tables between its functions. So we pad them
 * until they lie behind the last function, in reverse order, and the mappings nest:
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

enum {
    HOLE_MIN = 128 /* less is the alignment of a function */
};

struct library_search {
    uintptr_t from, nearest;
};

static int note_library(struct dl_phdr_info *library, size_t size, void *context) {
    (void)size;
    struct library_search *search = context;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        if (library->dlpi_phdr[i].p_type == PT_LOAD) {
            uintptr_t start = library->dlpi_addr + library->dlpi_phdr[i].p_vaddr;
            search->nearest =
                start >= search->from ? smaller(search->nearest, start) : search->nearest;
            break;
        }
    }
    return 0;
}

uintptr_t pm_next_library(uintptr_t address) {
    struct library_search search = {address, UINTPTR_MAX};
    dl_iterate_phdr(note_library, &search);
    return search.nearest;
}

uint64_t pm_lay_out_tables(const struct registry *registry, struct symbol *const *symbols,
                           size_t count, uintptr_t limit, uint64_t budget) {
    uint64_t padding = 0;
    uintptr_t next_code = limit;
    uintptr_t outermost = 0;          /* the end of all that is laid out */
    uintptr_t hole = 0, hole_end = 0; /* the nearest free addresses, as behind a section */
    for (size_t i = count; i-- > 0; next_code = symbols[i]->start) {
        struct unwind *unwind = symbol_unwind(symbols[i]);
        uintptr_t code_end = symbols[i]->start + align_up(symbols[i]->size, 8);
        outermost = larger(outermost, larger(hole, code_end));
        size_t size = unwind ? align_up(unwind_jitdump_size(unwind), 8) : 0;
        if (code_end + size + (unwind ? 0 : HOLE_MIN) <= next_code) {
            hole = code_end + size;
            hole_end = next_code;
        } else if (unwind) {
            if (hole + 2 * size > hole_end) {
                hole = outermost;
                hole_end = limit;
            }
            /* The padding begins with a copy of the tables. */
            uintptr_t start = larger(hole, code_end + size);
            if (start + size > hole_end || padding + (start - code_end) > budget ||
                pm_registry_overlap(registry, code_end, start + size))
                continue;
            unwind->jitdump_distance = start - code_end;
            padding += unwind->jitdump_distance;
            hole = start + size;
        }
    }
    return padding;
}
