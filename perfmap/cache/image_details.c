/* An image's unwind and line tables. */
#include <errno.h>
#include <stdatomic.h>

#include "perfmap/cache/image.h"
#include "perfmap/debug/dwarf_lines.h"
#include "perfmap/debug/unwind.h"

static int make_room(struct image *image, enum section section, const struct buffer *bytes) {
    return bytes->failed ? -ENOMEM
                         : image_allocate(image, section, image->areas[section].size + bytes->size);
}

static void append(struct image *image, enum section section, const struct buffer *bytes) {
    memcpy(section_bytes(image, section) + image->areas[section].size, bytes->bytes, bytes->size);
    image->areas[section].size += bytes->size;
}

/* Commits may come out of order. Rows move up from the end, so the table is always sorted. */
static void insert_row(struct image *image, struct eh_table_row row) {
    uint8_t *table = section_bytes(image, SECTION_EH_FRAME_HDR);
    struct eh_table_row *rows = (struct eh_table_row *)(table + EH_FRAME_HDR_SIZE);
    _Atomic uint32_t *count = (_Atomic uint32_t *)rows - 1;
    uint32_t at = atomic_load_explicit(count, memory_order_relaxed), grown = at + 1;
    for (; at > 0 && rows[at - 1].code > row.code; at--)
        rows[at] = rows[at - 1];
    rows[at] = row;
    atomic_store_explicit(count, grown, memory_order_release);
    image->areas[SECTION_EH_FRAME_HDR].size += sizeof row;
}

static int add_unwind(struct image *image, const struct symbol *symbol, size_t offset) {
    struct area *frames = &image->areas[SECTION_EH_FRAME];
    const struct area *table = &image->areas[SECTION_EH_FRAME_HDR];
    size_t cie = frames->offset + frames->size - sizeof(uint32_t);
    SCOPED_BUFFER bytes = {0};
    size_t fde = cie + pm_unwind_add_relative(&bytes, &symbol_unwind(symbol)->rules,
                                              (int64_t)offset - (int64_t)cie, symbol->size);
    int error = make_room(image, SECTION_EH_FRAME, &bytes)
                    ?: image_allocate(image, SECTION_EH_FRAME_HDR,
                                      table->size + sizeof(struct eh_table_row));
    if (error)
        return error;
    memcpy(image->writable + cie, bytes.bytes, bytes.size);
    frames->size += bytes.size;
    insert_row(image, (struct eh_table_row){(int32_t)(offset - table->offset),
                                            (int32_t)(fde - table->offset)});
    return 0;
}

static int add_lines(struct image *image, const struct symbol *symbol, size_t offset) {
    SCOPED_BUFFER info = {0};
    SCOPED_BUFFER lines = {0};
    pm_dwarf_add_unit(&info, &lines, image->areas[SECTION_DEBUG_LINE].size, symbol, offset, false);
    int error =
        make_room(image, SECTION_DEBUG_INFO, &info) ?: make_room(image, SECTION_DEBUG_LINE, &lines);
    if (!error && info.size) {
        append(image, SECTION_DEBUG_LINE, &lines);
        append(image, SECTION_DEBUG_INFO, &info);
    }
    return error;
}

int pm_image_add_details(struct image *image, const struct symbol *symbol) {
    size_t offset = symbol->start - (uintptr_t)image->code;
    int error = symbol_unwind(symbol) ? add_unwind(image, symbol, offset) : 0;
    return error || !symbol_source(symbol) ? error : add_lines(image, symbol, offset);
}
