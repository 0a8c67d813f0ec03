/* The StackMapTable. Each frame is read in whatever form it has, and written in full, because the
 * start time follows locals that the short forms leave out. */
#include <stdlib.h>

#include "classfile/method_edit.h"

enum item {
    ITEM_TOP,
    ITEM_INTEGER,
    ITEM_FLOAT,
    ITEM_DOUBLE,
    ITEM_LONG,
    ITEM_NULL,
    ITEM_UNINITIALIZED_THIS,
    ITEM_OBJECT,
    ITEM_UNINITIALIZED,
};

enum frame_type {
    FRAME_ONE_ON_STACK = 64,
    FRAME_RESERVED = 128,
    FRAME_ONE_ON_STACK_EXTENDED = 247,
    FRAME_SAME_EXTENDED = 251, /* those below it drop locals, and those above it add some */
    FRAME_FULL = 255,
};

enum {
    MAX_TABLE_BYTES = 8 << 20
};

struct type {
    enum item item;
    uint16_t operand; /* a class, or the offset of a `new` */
};

struct types {
    struct type *types;
    uint32_t count, capacity;
};

struct frame {
    struct types locals, stack;
};

static void push(struct method_edit *edit, struct types *list, struct type type) {
    if (list->count < list->capacity)
        list->types[list->count++] = type;
    else
        refuse_damaged(edit);
}

static void read_types(struct method_edit *edit, struct class_reader *reader, struct types *list,
                       uint32_t count) {
    while (count-- > 0 && !edit->hooks->refusal) {
        enum item item = classfile_read_8(reader);
        if (item > ITEM_UNINITIALIZED)
            refuse_damaged(edit);
        push(edit, list, (struct type){item, item >= ITEM_OBJECT ? classfile_read_16(reader) : 0});
    }
}

/* Gives the frame's distance from the one before it, less one. */
static uint32_t read_frame(struct method_edit *edit, struct class_reader *reader,
                           struct frame *frame) {
    uint32_t type = classfile_read_8(reader);
    uint32_t delta = type < FRAME_RESERVED ? type % FRAME_ONE_ON_STACK : classfile_read_16(reader);
    frame->stack.count = 0;
    if (type < FRAME_RESERVED || type == FRAME_ONE_ON_STACK_EXTENDED) {
        read_types(edit, reader, &frame->stack, type >= FRAME_ONE_ON_STACK);
    } else if (type == FRAME_FULL) {
        frame->locals.count = 0;
        read_types(edit, reader, &frame->locals, classfile_read_16(reader));
        read_types(edit, reader, &frame->stack, classfile_read_16(reader));
    } else if (type >= FRAME_SAME_EXTENDED) {
        read_types(edit, reader, &frame->locals, type - FRAME_SAME_EXTENDED);
    } else if (type > FRAME_ONE_ON_STACK_EXTENDED &&
               FRAME_SAME_EXTENDED - type <= frame->locals.count) {
        frame->locals.count -= FRAME_SAME_EXTENDED - type;
    } else {
        refuse_damaged(edit);
    }
    return delta;
}

static void push_parameters(struct method_edit *edit, struct types *locals) {
    static const enum item items[UINT8_MAX + 1] = {
        ['J'] = ITEM_LONG, ['F'] = ITEM_FLOAT, ['D'] = ITEM_DOUBLE};
    if (is_constructor(edit))
        push(edit, locals, (struct type){ITEM_UNINITIALIZED_THIS, 0});
    else if (!(edit->method->access & ACCESS_STATIC))
        push(edit, locals,
             (struct type){ITEM_OBJECT, classfile_class(edit->pool, edit->file->name)});
    for (const char *at = edit->method->descriptor + 1; *at != ')'; at = classfile_skip_type(at)) {
        if (*at == 'L' || *at == '[')
            push(edit, locals, (struct type){ITEM_OBJECT, classfile_class_of(edit->pool, at)});
        else
            push(edit, locals, (struct type){items[(uint8_t)*at] ?: ITEM_INTEGER, 0});
    }
}

static void put_types(struct method_edit *edit, struct class_bytes *out, const struct types *list) {
    for (const struct type *type = list->types; type < list->types + list->count; type++) {
        classfile_put_8(out, type->item);
        if (type->item == ITEM_OBJECT)
            classfile_put_16(out, type->operand);
        else if (type->item == ITEM_UNINITIALIZED)
            classfile_put_16(out, position_of(edit, type->operand));
    }
}

static void put_frame(struct method_edit *edit, struct stack_map *map, uint32_t position,
                      const struct frame *frame) {
    int64_t unused = edit->code->max_locals;
    for (const struct type *type = frame->locals.types;
         type < frame->locals.types + frame->locals.count; type++)
        unused -= type->item == ITEM_LONG || type->item == ITEM_DOUBLE ? 2 : 1;
    if (unused < 0)
        refuse_damaged(edit);
    uint32_t added = edit->keeps_start && unused >= 0 ? (uint32_t)unused + 1 : 0;
    classfile_put_8(&map->frames, FRAME_FULL);
    classfile_put_16(&map->frames, position - map->next_position);
    classfile_put_16(&map->frames, frame->locals.count + added);
    put_types(edit, &map->frames, &frame->locals);
    while (added-- > 0)
        classfile_put_8(&map->frames, added ? ITEM_TOP : ITEM_LONG);
    classfile_put_16(&map->frames, frame->stack.count);
    put_types(edit, &map->frames, &frame->stack);
    map->next_position = position + 1;
    map->count++;
    if (map->frames.size > MAX_TABLE_BYTES)
        refuse_method(edit, "it has too many locals and branches");
}

static void note_receiver(struct method_edit *edit, struct code_place *place,
                          const struct types *list) {
    for (const struct type *type = list->types; type < list->types + list->count; type++) {
        if (type->item == ITEM_UNINITIALIZED_THIS && place->receiver == RECEIVER_INITIALIZED)
            place->receiver = RECEIVER_UNKNOWN;
        bool is_copy =
            type > list->types && type[-1].item == type->item && type[-1].operand == type->operand;
        place->pending += type->item == ITEM_UNINITIALIZED && !is_copy &&
                          classfile_creates_like_receiver(edit, type->operand);
    }
}

static void move_frames(struct method_edit *edit, struct class_reader *reader,
                        struct stack_map *map, struct frame *frame) {
    push_parameters(edit, &frame->locals);
    int64_t offset = -1;
    for (uint32_t count = classfile_read_16(reader); count > 0; count--) {
        offset += 1 + read_frame(edit, reader, frame);
        put_frame(edit, map, position_of(edit, offset), frame);
        if (edit->hooks->refusal || reader->problem->error)
            return;
        if (!is_constructor(edit))
            continue;
        struct code_place *place = &edit->places[offset];
        place->has_frame = true;
        if (frame->locals.count > 0 && frame->locals.types[0].item == ITEM_UNINITIALIZED_THIS)
            place->receiver = RECEIVER_UNINITIALIZED;
        note_receiver(edit, place, &frame->locals);
        note_receiver(edit, place, &frame->stack);
    }
}

void classfile_move_frames(struct method_edit *edit, struct stack_map *map) {
    const struct class_code *code = edit->code;
    struct class_reader attributes = code->attributes, body;
    if (!classfile_next_attribute(edit->file, &attributes, "StackMapTable", &body))
        return;
    struct type *types = calloc(code->max_locals + code->max_stack + 1U, sizeof *types);
    map->frames.failed |= !types;
    if (types)
        move_frames(edit, &body, map,
                    &(struct frame){{types, 0, code->max_locals},
                                    {types + code->max_locals, 0, code->max_stack}});
    free(types);
}

void classfile_add_handler_frame(struct method_edit *edit, struct stack_map *map, uint32_t position,
                                 enum receiver receiver) {
    struct type self = {ITEM_UNINITIALIZED_THIS, 0};
    struct type exception = {ITEM_OBJECT, classfile_class(edit->pool, "java/lang/Throwable")};
    struct frame frame = {{&self, receiver == RECEIVER_UNINITIALIZED, 1}, {&exception, 1, 1}};
    put_frame(edit, map, position, &frame);
}
