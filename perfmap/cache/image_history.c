/* Takes retired symbols out of an image that live ones keep in use. */
#include <stdlib.h>

#include "perfmap/cache/image.h"
#include "perfmap/debug/unwind.h"

static int by_slot(const void *a, const void *b) {
    const struct symbol *first = *(struct symbol *const *)a, *second = *(struct symbol *const *)b;
    return (first->slot > second->slot) - (first->slot < second->slot);
}

/* Erases a section piece by piece, in order, around what stays. */
struct eraser {
    struct image *image;
    struct area *area;
    size_t done;
    uint64_t freed;
};

static void skip_over(struct eraser *eraser, size_t start, size_t end) {
    size_t page = eraser->image->page_size;
    pm_image_erase(eraser->image, eraser->area->offset + eraser->done,
                   eraser->area->offset + start);
    eraser->freed += larger(align_down(start, page), align_up(eraser->done, page)) -
                     align_up(eraser->done, page);
    eraser->done = end;
}

/* Live symbols keep their slots, so that a probe being attached meanwhile still finds them. */
static uint64_t erase_names(struct image *image, struct symbol *const *symbols, size_t count) {
    struct eraser entries = {image, &image->areas[SECTION_SYMTAB], 0, 0};
    struct eraser names = {image, &image->areas[SECTION_STRTAB], 0, 0};
    const Elf64_Sym *table = image_symbols(image);
    const char *strings = (const char *)section_bytes(image, SECTION_STRTAB);
    for (size_t i = 0; i < count; i++) {
        size_t first = symbols[i]->slot, last = first + !!(symbols[i]->traits & SYMBOL_ALIASED);
        skip_over(&entries, first * sizeof *table, (last + 1) * sizeof *table);
        skip_over(&names, table[first].st_name,
                  table[last].st_name + strlen(strings + table[last].st_name) + 1);
    }
    skip_over(&entries, entries.area->size, 0);
    skip_over(&names, names.area->size, 0);
    return entries.freed + names.freed;
}

static void empty(struct image *image, enum section section, size_t size) {
    struct area *area = &image->areas[section];
    size_t backed = smaller(area->backed, image->page_size);
    area->size = size;
    pm_image_publish_sizes(image);
    if (backed)
        pm_image_erase(image, area->offset + backed, area->offset + area->backed);
    if (backed && section == SECTION_EH_FRAME)
        memset(section_bytes(image, section), 0, backed);
    image->disk_bytes -= area->backed - backed;
    area->backed = backed;
}

int pm_image_keep_only(struct image *image, struct symbol **symbols, size_t count) {
    memset(section_bytes(image, SECTION_EH_FRAME_HDR) + EH_FRAME_HDR_SIZE - sizeof(uint32_t), 0,
           sizeof(uint32_t));
    empty(image, SECTION_EH_FRAME_HDR, EH_FRAME_HDR_SIZE);
    empty(image, SECTION_EH_FRAME, sizeof(uint32_t));
    empty(image, SECTION_DEBUG_INFO, 0);
    empty(image, SECTION_DEBUG_LINE, 0);
    int error = 0;
    for (size_t i = 0; i < count && !error; i++)
        error = pm_image_add_details(image, symbols[i]);
    pm_image_publish_sizes(image);

    if (count)
        qsort(symbols, count, sizeof *symbols, by_slot);
    uint64_t erased = erase_names(image, symbols, count);
    image->disk_bytes -= erased - image->erased_name_bytes;
    image->erased_name_bytes = erased;
    return error;
}
