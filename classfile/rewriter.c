#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "classfile/method_edit.h"

enum {
    HOTSPOT_HUGE_METHOD_BYTES = 8000,
    EXIT_STACK_SLOTS = 5, /* a result, an id and a start time */
    POOL_COUNT_OFFSET = 8,
};

static bool is_return(const struct method_edit *edit, uint32_t offset) {
    return edit->code->bytes[offset] >= BC_ireturn && edit->code->bytes[offset] <= BC_return;
}

static void emit_call(struct method_edit *edit, struct class_bytes *out,
                      const struct class_hook *hook) {
    if (hook->takes_id)
        classfile_emit_int(out, edit->pool, edit->hooks->id);
    if (edit->keeps_start)
        classfile_emit_local(out, BC_lload, edit->code->max_locals);
    classfile_emit(out, BC_invokestatic,
                   classfile_member(edit->pool, hook->class_name, hook->name, hook->descriptor));
}

static void emit_exit(struct method_edit *edit, struct class_bytes *out,
                      const struct class_hook *hook, uint32_t value_slots) {
    if (!hook->class_name)
        return;
    if (hook->value_count && value_slots)
        classfile_put_8(out, value_slots == 2 ? BC_dup2 : BC_dup);
    emit_call(edit, out, hook);
}

static bool emit_hooks(struct method_edit *edit) {
    const struct class_hook *entry = &edit->hooks->entry;
    const char *type = *edit->method->descriptor == '(' ? edit->method->descriptor + 1 : NULL;
    uint32_t local = !(edit->method->access & ACCESS_STATIC);
    for (uint32_t i = 0; type && *type != ')'; i++, type = classfile_skip_type(type)) {
        if (entry->class_name && i < entry->value_count)
            local += classfile_emit_load(&edit->entry, *type, local);
    }
    if (!type)
        return refuse_damaged(edit);
    if (entry->class_name) {
        emit_call(edit, &edit->entry, entry);
        edit->keeps_start = strcmp(strrchr(entry->descriptor, ')'), ")J") == 0;
    }
    if (edit->keeps_start)
        classfile_emit_local(&edit->entry, BC_lstore, edit->code->max_locals);
    emit_exit(edit, &edit->returned, &edit->hooks->returned, classfile_slots(type[1]));
    emit_exit(edit, &edit->thrown, &edit->hooks->thrown, 1);
    edit->max_stack = edit->code->max_stack + EXIT_STACK_SLOTS;
    if (edit->max_stack <= local)
        edit->max_stack = local + 1;
    return true;
}

/* A switch's operands are aligned to four bytes. */
static uint32_t switch_padding(uint32_t offset) {
    return 3 - offset % 4;
}

static bool lay_out(struct method_edit *edit) {
    const struct class_code *code = edit->code;
    uint32_t position = (uint32_t)edit->entry.size;
    struct instruction at;
    for (uint32_t offset = 0; offset < code->size; offset += at.length) {
        if (classfile_decode(code->bytes, code->size, offset, &at))
            return refuse_damaged(edit);
        edit->places[offset] = (struct code_place){position, .is_instruction = true};
        /* A line may begin inside an instruction. */
        for (uint32_t i = 1; i < at.length; i++)
            edit->places[offset + i].position = position + 1;
        if (at.bytecode->kind == KIND_SWITCH)
            position += switch_padding(position) - switch_padding(offset);
        position += at.length + (is_return(edit, offset) ? (uint32_t)edit->returned.size : 0);
    }
    edit->places[code->size] = (struct code_place){position, code->size, .is_instruction = true};
    for (uint32_t offset = code->size; offset-- > 0;) {
        struct code_place *place = &edit->places[offset];
        bool has_hook = place->is_instruction && is_return(edit, offset) && edit->returned.size;
        place->next_return = has_hook ? offset : place[1].next_return;
    }
    return true;
}

static uint32_t moved_jump(struct method_edit *edit, const struct instruction *at, uint32_t which) {
    return position_of(edit, classfile_branch_target(at, which)) - position_of(edit, at->offset);
}

static void move_switch(struct method_edit *edit, const struct instruction *at,
                        struct class_bytes *out) {
    bool is_table = at->opcode == BC_tableswitch;
    classfile_put_8(out, at->opcode);
    classfile_put(out, "\0\0\0", switch_padding(position_of(edit, at->offset)));
    classfile_put_32(out, moved_jump(edit, at, 0));
    classfile_put(out, at->operands + 4, is_table ? 8 : 4);
    for (uint32_t i = 1; i < at->target_count; i++) {
        if (!is_table)
            classfile_put(out, at->operands + 8 * (size_t)i, 4);
        classfile_put_32(out, moved_jump(edit, at, i));
    }
}

static void move_code(struct method_edit *edit, struct class_bytes *out) {
    const struct class_code *code = edit->code;
    classfile_put(out, edit->entry.data, edit->entry.size);
    struct instruction at;
    for (uint32_t offset = 0; offset < code->size; offset += at.length) {
        classfile_decode(code->bytes, code->size, offset, &at);
        if (is_return(edit, offset))
            classfile_put(out, edit->returned.data, edit->returned.size);
        if (at.target_count == 0) {
            classfile_put(out, code->bytes + offset, at.length);
        } else if (at.bytecode->kind == KIND_SWITCH) {
            move_switch(edit, &at, out);
        } else if (at.opcode == BC_goto_w || at.opcode == BC_jsr_w) {
            classfile_put_8(out, at.opcode);
            classfile_put_32(out, moved_jump(edit, &at, 0));
        } else {
            int32_t distance = (int32_t)moved_jump(edit, &at, 0);
            if (distance != (int16_t)distance)
                refuse_method(edit, "one of its branches would pass the limit of 32 KiB");
            classfile_emit(out, at.opcode, (uint16_t)distance);
        }
    }
}

static void put_code(struct method_edit *edit, struct class_bytes *out) {
    struct class_bytes code = {0}, handlers = {0};
    struct stack_map map = {0};
    move_code(edit, &code);
    classfile_move_handlers(edit, &handlers);
    if (edit->file->version >= FIRST_VERSION_WITH_STACK_MAPS)
        classfile_move_frames(edit, &map);
    if (edit->thrown.size > 0)
        classfile_add_handlers(edit, &code, &handlers, &map);

    uint32_t max_locals = edit->code->max_locals + (edit->keeps_start ? 2 : 0);
    if (code.size > CLASS_MAX_CODE_BYTES)
        refuse_method(edit, "its code would pass the limit of 64 KiB");
    if (code.size > HOTSPOT_HUGE_METHOD_BYTES && edit->code->size <= HOTSPOT_HUGE_METHOD_BYTES)
        refuse_method(edit, "its code would pass 8,000 bytes, and the JVM would stop compiling it");
    if (max_locals > UINT16_MAX || edit->max_stack > UINT16_MAX)
        refuse_method(edit, "its frame has no room left");
    classfile_put_16(out, edit->max_stack);
    classfile_put_16(out, max_locals);
    classfile_put_32(out, (uint32_t)code.size);
    classfile_move(out, &code);
    classfile_put_16(out, (uint32_t)(handlers.size / CLASS_HANDLER_BYTES));
    classfile_move(out, &handlers);
    classfile_put_attributes(edit, &map, out);
}

static bool can_take_hooks(struct method_edit *edit) {
    if (!edit->code->bytes)
        return refuse_method(edit, edit->method->access & ACCESS_NATIVE ? "it is native"
                                                                        : "it is abstract");
    if (edit->code->size == 1 && strcmp(edit->method->name, "finalize") == 0)
        return refuse_method(edit,
                             "it is an empty finalizer, and any code in it would delay collection");
    /* C2 crashes on a second handler in Object's constructor. */
    if (is_constructor(edit) && !edit->file->superclass)
        return refuse_method(edit, "the JVM's compilers rely on its code");
    return true;
}

/* Writes the body of the new Code attribute, unless it sets a refusal. */
static void rewrite_method(struct method_edit *edit, struct class_bytes *out) {
    edit->pool->is_full = false;
    edit->places = calloc(edit->code->size + 1, sizeof *edit->places);
    if (edit->places && can_take_hooks(edit) && emit_hooks(edit) && lay_out(edit))
        put_code(edit, out);
    if (edit->pool->is_full)
        refuse_method(edit, "its class's constant pool is full");
    out->failed |=
        !edit->places || edit->entry.failed || edit->returned.failed || edit->thrown.failed;
    free(edit->places);
    free(edit->entry.data);
    free(edit->returned.data);
    free(edit->thrown.data);
}

int classfile_rewrite(struct class_file *file, struct method_hooks *hooks,
                      struct class_bytes *out) {
    struct class_pool pool = {0};
    classfile_copy_pool(&pool, file);
    struct class_bytes rest = {0};
    size_t copied = file->constants_end;
    for (size_t i = 0; i < file->method_count && !file->problem.error; i++) {
        hooks[i].refusal = NULL;
        if (!hooks[i].entry.class_name && !hooks[i].returned.class_name &&
            !hooks[i].thrown.class_name)
            continue;
        const struct class_member *method = &file->methods[i];
        struct method_edit edit = {file, &pool, method, &method->code, .hooks = &hooks[i]};
        struct class_bytes body = {0};
        rewrite_method(&edit, &body);
        if (hooks[i].refusal) {
            free(body.data);
            continue;
        }
        size_t length_offset = method->code.begin - sizeof(uint32_t);
        classfile_put(&rest, file->bytes + copied, length_offset - copied);
        classfile_put_32(&rest, (uint32_t)body.size);
        classfile_move(&rest, &body);
        copied = method->code.end;
    }
    classfile_put(&rest, file->bytes + copied, file->size - copied);
    classfile_put(out, file->bytes, POOL_COUNT_OFFSET);
    classfile_put_pool(out, &pool);
    classfile_move(out, &rest);
    return out->failed ? -ENOMEM : file->problem.error;
}
