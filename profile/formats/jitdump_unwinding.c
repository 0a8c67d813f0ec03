/*
 * perf reads .eh_frame and then .eh_frame_hdr, as if they lay behind the code of the next load. V8
 * and libperfmap write that. So does Python 3.13, but with a constant for its one FDE's address.
 * LLVM writes the header first, with the address at which .eh_frame lies in the process, and one
 * record serves all functions of an object.
 */
#include "profile/formats/jitdump_unwinding.h"

#include "profile/formats/stored_rules.h"

#define TABLES_MAX ((uint64_t)16 << 20)
/* Rules that end further before their load's end describe only a part of it. */
#define CODE_PADDING_MAX 64

struct jitdump_unwinding {
    uint8_t *frames;
    GArray *functions; /* of struct eh_function, by address */
    bool is_placed;    /* those are addresses of the process, and no distances from .eh_frame */
};

static int by_start(gconstpointer a, gconstpointer b) {
    const struct eh_function *first = a, *second = b;
    return (first->start > second->start) - (first->start < second->start);
}

/* A CIE begins with its length, whose low byte is never this header's version, 1. */
static bool begins_with_header(const uint8_t *tables) {
    return tables[0] == 1;
}

/* The address of .eh_frame, or 0 unless the header gives that outright. */
static uint64_t placed_at(struct cursor header) {
    uint8_t encoding = (uint8_t)(cursor_u32(&header) >> 8);
    bool is_absolute =
        encoding == DW_EH_PE_absptr || encoding == DW_EH_PE_udata8 || encoding == DW_EH_PE_sdata8;
    return is_absolute ? cursor_u64(&header) : 0;
}

struct jitdump_unwinding *jitdump_unwinding_read(struct file_window *window,
                                                 const struct jitdump_record *record) {
    const struct jitdump_unwinding_info *info = &record->unwinding;
    uint64_t room = record->offset + record->prefix.size - record->rest;
    const uint8_t *tables = info->size <= MIN(room, TABLES_MAX) && info->header_size < info->size
                                ? file_window_get(window, record->rest, info->size)
                                : NULL;
    if (!tables)
        return NULL;
    size_t skipped = begins_with_header(tables) ? info->header_size : 0;
    size_t size = info->size - info->header_size;
    uint64_t address = placed_at((struct cursor){tables, skipped, false});
    struct jitdump_unwinding *unwinding = g_new(struct jitdump_unwinding, 1);
    *unwinding = (struct jitdump_unwinding){g_memdup2(tables + skipped, size),
                                            g_array_new(FALSE, FALSE, sizeof(struct eh_function)),
                                            address != 0};
    struct eh_frame_walk walk = {.bytes = unwinding->frames, .size = size, .address = address};
    for (struct eh_function function; pm_eh_frame_next(&walk, &function);)
        g_array_append_val(unwinding->functions, function);
    g_array_sort(unwinding->functions, by_start);
    return unwinding;
}

void jitdump_unwinding_free(struct jitdump_unwinding *unwinding) {
    g_array_unref(unwinding->functions);
    g_free(unwinding->frames);
    g_free(unwinding);
}

bool jitdump_unwinding_is_empty(const struct jitdump_unwinding *unwinding) {
    return !unwinding->functions->len;
}

bool jitdump_unwinding_take(const struct jitdump_unwinding *unwinding,
                            const struct jitdump_load *load, GByteArray *detail) {
    GArray *functions = unwinding->functions;
    const struct eh_function wanted = {.start = unwinding->is_placed ? load->address
                                                                     : -align_up(load->size, 8)};
    guint index = 0;
    if (g_array_binary_search(functions, &wanted, by_start, &index) ||
        (!unwinding->is_placed && functions->len == 1 &&
         g_array_index(functions, struct eh_function, 0).size == load->size)) {
        const struct eh_function *function = &g_array_index(functions, struct eh_function, index);
        if (load->size - MIN(load->size, function->size) < CODE_PADDING_MAX)
            stored_rules_append(detail, &function->rules);
    }
    return unwinding->is_placed;
}
