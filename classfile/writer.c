#include "classfile/writer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    POOL_SLOTS = 1 << 17, /* twice what a pool can hold */
    MAX_CONSTANT_INDEX = UINT16_MAX - 1,
    ACCESS_SUPER = 0x0020,
};

void classfile_put(struct class_bytes *out, const void *bytes, size_t size) {
    if (!out->failed && size > out->capacity - out->size) {
        out->capacity = 2 * (out->size + size) + 64;
        uint8_t *data = realloc(out->data, out->capacity);
        out->failed = !data;
        out->data = data ? data : out->data;
    }
    if (out->failed || size == 0)
        return;
    memcpy(out->data + out->size, bytes, size);
    out->size += size;
}

void classfile_put_8(struct class_bytes *out, uint32_t value) {
    classfile_put(out, &(uint8_t){(uint8_t)value}, 1);
}

void classfile_put_16(struct class_bytes *out, uint32_t value) {
    classfile_put(out, (uint8_t[]){(uint8_t)(value >> 8), (uint8_t)value}, 2);
}

void classfile_put_32(struct class_bytes *out, uint32_t value) {
    classfile_put_16(out, value >> 16);
    classfile_put_16(out, value);
}

void classfile_move(struct class_bytes *out, struct class_bytes *part) {
    classfile_put(out, part->data, part->size);
    out->failed |= part->failed;
    free(part->data);
    *part = (struct class_bytes){0};
}

void classfile_put_attribute(struct class_bytes *out, struct class_pool *pool, const char *name,
                             struct class_bytes *body) {
    classfile_put_16(out, classfile_text(pool, name));
    classfile_put_32(out, (uint32_t)body->size);
    classfile_move(out, body);
}

/* The slot of the constant that lies at `offset` in the pool's bytes, or a free one for it. */
static struct pool_slot *find_slot(struct class_pool *pool, size_t offset, size_t size) {
    if (!pool->slots)
        pool->slots = calloc(POOL_SLOTS, sizeof *pool->slots);
    pool->bytes.failed |= !pool->slots;
    if (pool->bytes.failed)
        return NULL;
    const uint8_t *bytes = pool->bytes.data;
    uint32_t hash = 0;
    for (size_t i = 0; i < size; i++)
        hash = (hash + bytes[offset + i]) * 0x9e3779b1;
    /* Constants give their own length, so no constant begins with another. */
    for (hash >>= 15;; hash++) {
        struct pool_slot *slot = &pool->slots[hash % POOL_SLOTS];
        if (!slot->index || memcmp(bytes + slot->offset, bytes + offset, size) == 0)
            return slot;
    }
}

/* Keeps what was put since `offset` as a constant, unless the pool has it already. */
static uint16_t intern(struct class_pool *pool, size_t offset, size_t entries) {
    struct pool_slot *slot = find_slot(pool, offset, pool->bytes.size - offset);
    if (!slot)
        return 0;
    if (slot->index || pool->count + entries > MAX_CONSTANT_INDEX) {
        pool->is_full |= !slot->index;
        pool->bytes.size = offset;
    } else {
        *slot = (struct pool_slot){(uint32_t)offset, (uint16_t)(pool->count + 1)};
        pool->count += entries;
    }
    return slot->index;
}

void classfile_copy_pool(struct class_pool *pool, const struct class_file *file) {
    for (size_t i = 1; i < file->constant_count; i++) {
        const struct class_constant *constant = &file->constants[i];
        size_t offset = pool->bytes.size;
        classfile_put(&pool->bytes, file->bytes + constant->offset, constant->size);
        struct pool_slot *slot = constant->size ? find_slot(pool, offset, constant->size) : NULL;
        if (slot)
            *slot = (struct pool_slot){(uint32_t)offset, (uint16_t)i};
    }
    pool->count = file->constant_count - 1;
}

void classfile_put_pool(struct class_bytes *out, struct class_pool *pool) {
    classfile_put_16(out, (uint32_t)pool->count + 1);
    classfile_move(out, &pool->bytes);
    free(pool->slots);
}

static uint16_t utf8(struct class_pool *pool, const char *text, size_t length) {
    size_t offset = pool->bytes.size;
    pool->is_full |= length > UINT16_MAX;
    classfile_put_8(&pool->bytes, TAG_UTF8);
    classfile_put_16(&pool->bytes, (uint32_t)length);
    classfile_put(&pool->bytes, text, (uint16_t)length);
    return intern(pool, offset, 1);
}

static uint16_t constant(struct class_pool *pool, enum constant_tag tag, uint64_t bits, int size) {
    size_t offset = pool->bytes.size;
    classfile_put_8(&pool->bytes, tag);
    for (int shift = 8 * size - 16; shift >= 0; shift -= 16)
        classfile_put_16(&pool->bytes, (uint32_t)(bits >> shift));
    return intern(pool, offset, tag == TAG_LONG ? 2 : 1);
}

static uint16_t pair(struct class_pool *pool, enum constant_tag tag, uint32_t first,
                     uint16_t second) {
    return constant(pool, tag, first << 16 | second, 4);
}

uint16_t classfile_text(struct class_pool *pool, const char *text) {
    return utf8(pool, text, strlen(text));
}

uint16_t classfile_class(struct class_pool *pool, const char *name) {
    return constant(pool, TAG_CLASS, classfile_text(pool, name), 2);
}

uint16_t classfile_class_of(struct class_pool *pool, const char *type) {
    size_t length = (size_t)(classfile_skip_type(type) - type);
    uint16_t name = *type == 'L' ? utf8(pool, type + 1, length - 2) : utf8(pool, type, length);
    return constant(pool, TAG_CLASS, name, 2);
}

uint16_t classfile_long(struct class_pool *pool, uint64_t value) {
    return constant(pool, TAG_LONG, value, 8);
}

uint16_t classfile_member(struct class_pool *pool, const char *class_name, const char *name,
                          const char *descriptor) {
    uint16_t owner = classfile_class(pool, class_name), text = classfile_text(pool, name);
    uint16_t member = pair(pool, TAG_NAME_AND_TYPE, text, classfile_text(pool, descriptor));
    return pair(pool, *descriptor == '(' ? TAG_METHOD : TAG_FIELD, owner, member);
}

void classfile_emit(struct class_bytes *code, enum opcode opcode, uint16_t operand) {
    classfile_put_8(code, opcode);
    classfile_put_16(code, operand);
}

void classfile_emit_int(struct class_bytes *code, struct class_pool *pool, int32_t value) {
    if (value == (int16_t)value)
        classfile_emit(code, BC_sipush, (uint16_t)value);
    else
        classfile_emit(code, BC_ldc_w, constant(pool, TAG_INTEGER, (uint32_t)value, 4));
}

void classfile_emit_local(struct class_bytes *code, enum opcode opcode, uint32_t local) {
    if (local > UINT8_MAX) {
        classfile_put_8(code, BC_wide);
        classfile_emit(code, opcode, (uint16_t)local);
    } else {
        classfile_put_16(code, opcode << 8 | local);
    }
}

uint32_t classfile_emit_load(struct class_bytes *code, char type, uint32_t local) {
    static const enum opcode loads[UINT8_MAX + 1] = {
        ['J'] = BC_lload, ['F'] = BC_fload, ['D'] = BC_dload, ['L'] = BC_aload, ['['] = BC_aload};
    classfile_emit_local(code, loads[(uint8_t)type] ?: BC_iload, local);
    return classfile_slots(type);
}

size_t classfile_emit_branch(struct class_bytes *code, enum opcode opcode) {
    size_t branch = code->size;
    classfile_emit(code, opcode, 0);
    return branch;
}

void classfile_bind(struct class_bytes *code, size_t branch) {
    if (code->failed)
        return;
    code->data[branch + 1] = (uint8_t)((code->size - branch) >> 8);
    code->data[branch + 2] = (uint8_t)(code->size - branch);
}

void classfile_define(struct class_writer *writer, const struct class_definition *member) {
    bool is_method = *member->descriptor == '(', has_code = writer->code.size > 0;
    struct class_bytes *out = is_method ? &writer->methods : &writer->fields, body = {0};
    ++*(is_method ? &writer->method_count : &writer->field_count);
    classfile_put_16(out, member->access);
    classfile_put_16(out, classfile_text(&writer->pool, member->name));
    classfile_put_16(out, classfile_text(&writer->pool, member->descriptor));
    classfile_put_16(out, has_code + (member->annotations != NULL));
    out->failed |= writer->code.failed;
    if (has_code) {
        classfile_put_16(&body, member->max_stack);
        classfile_put_16(&body, member->max_locals);
        classfile_put_32(&body, (uint32_t)writer->code.size);
        classfile_move(&body, &writer->code);
        classfile_put_32(&body, 0); /* no handlers and no attributes */
        classfile_put_attribute(out, &writer->pool, "Code", &body);
    }
    if (member->annotations) {
        uint32_t count = 0;
        while (member->annotations[count])
            count++;
        classfile_put_16(&body, count);
        for (uint32_t i = 0; i < count; i++) {
            classfile_put_16(&body, classfile_text(&writer->pool, member->annotations[i]));
            classfile_put_16(&body, 0); /* no values */
        }
        classfile_put_attribute(out, &writer->pool, "RuntimeVisibleAnnotations", &body);
    }
}

int classfile_finish(struct class_writer *writer, const char *name, struct class_bytes *out) {
    uint16_t self = classfile_class(&writer->pool, name);
    uint16_t superclass = classfile_class(&writer->pool, "java/lang/Object");
    classfile_put_32(out, CLASS_MAGIC);
    classfile_put_32(out, FIRST_VERSION_WITH_STACK_MAPS - 1);
    classfile_put_pool(out, &writer->pool);
    classfile_put_16(out, ACCESS_PUBLIC | ACCESS_FINAL | ACCESS_SUPER);
    classfile_put_16(out, self);
    classfile_put_16(out, superclass);
    classfile_put_16(out, 0); /* no interfaces */
    classfile_put_16(out, writer->field_count);
    classfile_move(out, &writer->fields);
    classfile_put_16(out, writer->method_count);
    classfile_move(out, &writer->methods);
    classfile_put_16(out, 0); /* no attributes */
    return out->failed ? -ENOMEM : writer->pool.is_full ? -E2BIG : 0;
}
