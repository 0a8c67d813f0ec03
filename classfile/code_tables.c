/* The tables that refer to a method's code: handlers, lines and local variables. */
#include "classfile/method_edit.h"

/* Covers the offsets from `begin` to `end`, but for each return's hook and the `skipped` bytes
 * after it. A hook under a handler could run twice, or reach one whose monitor is released. */
static void put_handler(struct method_edit *edit, struct class_bytes *table, uint32_t begin,
                        uint32_t end, uint32_t skipped, uint32_t handler, uint16_t type) {
    uint32_t from = position_of(edit, begin), last = position_of(edit, end);
    while (from < last && !edit->hooks->refusal) {
        uint32_t next_return = edit->places[begin].next_return;
        uint32_t to = next_return < end ? position_of(edit, next_return) : last;
        if (from < to) {
            classfile_put_32(table, from << 16 | to);
            classfile_put_32(table, handler << 16 | type);
        }
        if (table->size > (size_t)UINT16_MAX * CLASS_HANDLER_BYTES)
            refuse_method(edit, "it has too many exception handlers");
        from = to + (uint32_t)edit->returned.size + skipped;
        begin = next_return + 1;
    }
}

void classfile_move_handlers(struct method_edit *edit, struct class_bytes *table) {
    const uint8_t *row = edit->code->handlers;
    for (uint32_t i = 0; i < edit->code->handler_count; i++, row += CLASS_HANDLER_BYTES)
        put_handler(edit, table, big_endian_16(row), big_endian_16(row + 2), 0,
                    position_of(edit, big_endian_16(row + 4)), big_endian_16(row + 6));
}

/* These come last in the table, so they catch only what would have left the method. */
void classfile_add_handlers(struct method_edit *edit, struct class_bytes *code,
                            struct class_bytes *table, struct stack_map *map) {
    bool has_frames = edit->file->version >= FIRST_VERSION_WITH_STACK_MAPS;
    if (has_frames && is_constructor(edit))
        classfile_follow_receiver(edit);
    uint32_t handlers[RECEIVER_UNKNOWN] = {0};
    for (uint32_t begin = 0, end = 1; end <= edit->code->size; end++) {
        enum receiver receiver = edit->places[begin].receiver;
        if (end < edit->code->size &&
            (!edit->places[end].is_instruction || edit->places[end].receiver == receiver))
            continue;
        if (receiver != RECEIVER_UNKNOWN && !handlers[receiver]) {
            handlers[receiver] = (uint32_t)code->size;
            classfile_put(code, edit->thrown.data, edit->thrown.size);
            classfile_put_8(code, BC_athrow);
            if (has_frames)
                classfile_add_handler_frame(edit, map, handlers[receiver], receiver);
        }
        if (receiver != RECEIVER_UNKNOWN)
            put_handler(edit, table, begin, end, 1, handlers[receiver], 0);
        begin = end;
    }
}

/* The entry's hook belongs to the first line, and lies in the parameters' scope. */
static uint32_t debug_position(struct method_edit *edit, uint32_t offset) {
    if (offset > edit->code->size)
        return refuse_damaged(edit);
    return offset ? edit->places[offset].position : 0;
}

/* Gives the number of attributes that it wrote. */
static uint32_t move_debug_tables(struct method_edit *edit, const char *name, bool has_scopes,
                                  struct class_bytes *out) {
    struct class_reader attributes = edit->code->attributes, body;
    uint32_t written = 0;
    for (; classfile_next_attribute(edit->file, &attributes, name, &body); written++) {
        struct class_bytes table = {0};
        size_t count = classfile_read_16(&body), size = has_scopes ? 10 : 4;
        const uint8_t *row = classfile_read_bytes(&body, count * size);
        classfile_put_16(&table, (uint32_t)count);
        for (size_t i = 0; row && i < count; i++, row += size) {
            uint32_t offset = big_endian_16(row), second = big_endian_16(row + 2);
            uint32_t position = debug_position(edit, offset);
            classfile_put_16(&table, position);
            classfile_put_16(&table, has_scopes ? debug_position(edit, offset + second) - position
                                                : second);
            classfile_put(&table, row + 4, size - 4);
        }
        classfile_put_attribute(out, edit->pool, name, &table);
    }
    return written;
}

/* Any other attribute of the code, such as its type annotations, is left out. Its offsets would be
 * stale, and the JVM neither reads it nor keeps it for a retransformation. */
void classfile_put_attributes(struct method_edit *edit, struct stack_map *map,
                              struct class_bytes *out) {
    struct class_bytes attributes = {0}, table = {0};
    uint32_t count = move_debug_tables(edit, "LineNumberTable", false, &attributes);
    count += move_debug_tables(edit, "LocalVariableTable", true, &attributes);
    count += move_debug_tables(edit, "LocalVariableTypeTable", true, &attributes);
    if (map->count > 0 || map->frames.failed) {
        classfile_put_16(&table, map->count);
        classfile_move(&table, &map->frames);
        classfile_put_attribute(&attributes, edit->pool, "StackMapTable", &table);
        count++;
    }
    classfile_put_16(out, count);
    classfile_move(out, &attributes);
}
