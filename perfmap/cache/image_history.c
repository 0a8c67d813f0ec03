/* Takes retired symbols out of an image that live ones keep in use. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "perfmap/cache/image.h"
#include "perfmap/debug/unwind.h"

static int by_slot(const void *a, const void *b) {
    const struct symbol *first = *(struct symbol *const *)a, *second = *(struct symbol *const *)b;
    return (first->slot > second->slot) - (first->slot < second->slot);
}

/* Punches a hole. Storing zeros would allocate disk space for a whole large folio again. */
static int erase(const struct image *image, enum section section, size_t start, size_t end) {
    if (start < end &&
        fallocate(image->file.fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                  (off_t)(image->areas[section].offset + start), (off_t)(end - start)) < 0)
        return -errno;
    return 0;
}

/* Live symbols keep their slots, so that a probe being attached meanwhile still finds them. */
static int erase_names(struct image *image, struct symbol *const *symbols, size_t count) {
    const Elf64_Sym *table = image_symbols(image);
    const char *strings = (const char *)section_bytes(image, SECTION_STRTAB);
    size_t entries_done = 0, names_done = 0;
    pm_image_allow_erased_symbols(image);
    for (size_t i = 0; i < count; i++) {
        size_t first = symbols[i]->slot, last = first + !!(symbols[i]->traits & SYMBOL_ALIASED);
        size_t name = table[first].st_name;
        size_t name_end = table[last].st_name + strlen(strings + table[last].st_name) + 1;
        int error = erase(image, SECTION_SYMTAB, entries_done, first * sizeof *table)
                        ?: erase(image, SECTION_STRTAB, names_done, name);
        if (error)
            return error;
        entries_done = (last + 1) * sizeof *table;
        names_done = name_end;
    }
    return erase(image, SECTION_SYMTAB, entries_done, image->areas[SECTION_SYMTAB].allocated)
               ?: erase(image, SECTION_STRTAB, names_done, image->areas[SECTION_STRTAB].allocated);
}

/* The first page stays. It was written by itself, so it is not part of a large folio. */
static int empty(struct image *image, enum section section, size_t size) {
    struct area *area = &image->areas[section];
    size_t kept = smaller(area->allocated, image->page_size), allocated = area->allocated;
    area->size = size;
    area->allocated = kept;
    pm_image_publish_sizes(image);
    if (kept && section == SECTION_EH_FRAME)
        memset(section_bytes(image, section), 0, kept);
    return erase(image, section, kept, allocated);
}

static int rewrite_details(struct image *image, struct symbol *const *symbols, size_t count) {
    uint8_t *rows = section_bytes(image, SECTION_EH_FRAME_HDR) + EH_FRAME_HDR_SIZE;
    memset(rows - sizeof(uint32_t), 0, sizeof(uint32_t));
    int error = empty(image, SECTION_EH_FRAME_HDR, EH_FRAME_HDR_SIZE);
    error = empty(image, SECTION_EH_FRAME, sizeof(uint32_t)) ?: error;
    error = empty(image, SECTION_DEBUG_INFO, 0) ?: error;
    error = empty(image, SECTION_DEBUG_LINE, 0) ?: error;
    for (size_t i = 0; i < count; i++)
        error = pm_image_add_details(image, symbols[i]) ?: error;
    pm_image_publish_sizes(image);
    return error;
}

int pm_image_keep_only(struct image *image, struct symbol **symbols, size_t count) {
    struct stat status;
    int error = pm_file_check(&image->file, &status);
    if (error)
        return error;
    if (count)
        qsort(symbols, count, sizeof *symbols, by_slot);
    error = rewrite_details(image, symbols, count) ?: erase_names(image, symbols, count);
    if (fstat(image->file.fd, &status) == 0)
        image_set_disk_bytes(image, (uint64_t)status.st_blocks * 512);
    return error;
}
