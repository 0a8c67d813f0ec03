/* Writing class files: bytes, a constant pool, and a whole small class. The first error sticks,
 * and shows when the class is finished. */
#pragma once

#include "classfile/bytecodes.h"
#include "classfile/class_file.h"

/* Starts zeroed. The owner frees `data`. */
struct class_bytes {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
};

void classfile_put(struct class_bytes *out, const void *bytes, size_t size);
void classfile_put_8(struct class_bytes *out, uint32_t value);
void classfile_put_16(struct class_bytes *out, uint32_t value);
void classfile_put_32(struct class_bytes *out, uint32_t value);
/* Appends `part`, and empties it. */
void classfile_move(struct class_bytes *out, struct class_bytes *part);

struct pool_slot {
    uint32_t offset;
    uint16_t index;
};

/* Starts zeroed. Holds each constant once. */
struct class_pool {
    struct class_bytes bytes;
    size_t count; /* the last index in use */
    bool is_full;
    struct pool_slot *slots;
};

/* Fills an empty pool with a file's constants, at their indexes. */
void classfile_copy_pool(struct class_pool *pool, const struct class_file *file);
/* Each frees its last argument. */
void classfile_put_pool(struct class_bytes *out, struct class_pool *pool);
void classfile_put_attribute(struct class_bytes *out, struct class_pool *pool, const char *name,
                             struct class_bytes *body);

/* Each gives the constant's index. */
uint16_t classfile_text(struct class_pool *pool, const char *text);
uint16_t classfile_class(struct class_pool *pool, const char *name);
/* Of the object or array type that begins a descriptor. */
uint16_t classfile_class_of(struct class_pool *pool, const char *type);
uint16_t classfile_long(struct class_pool *pool, uint64_t value);
/* A field or a method of a class; the descriptor tells which. */
uint16_t classfile_member(struct class_pool *pool, const char *class_name, const char *name,
                          const char *descriptor);

/* Instructions. One without operands is classfile_put_8(code, BC_ladd). */
void classfile_emit(struct class_bytes *code, enum opcode opcode, uint16_t operand);
void classfile_emit_int(struct class_bytes *code, struct class_pool *pool, int32_t value);
void classfile_emit_local(struct class_bytes *code, enum opcode opcode, uint32_t local);
/* `type` is the first letter of the local's descriptor. Gives the number of its slots. */
uint32_t classfile_emit_load(struct class_bytes *code, char type, uint32_t local);
/* A forward branch, and the place that it goes to. */
size_t classfile_emit_branch(struct class_bytes *code, enum opcode opcode);
void classfile_bind(struct class_bytes *code, size_t branch);

/* A public final class of version 49, which needs no stack maps. Starts zeroed. */
struct class_writer {
    struct class_pool pool;
    struct class_bytes code; /* of the next method */
    struct class_bytes fields, methods;
    uint16_t field_count, method_count;
};

struct class_definition {
    uint16_t access;
    const char *name;
    const char *descriptor;
    uint16_t max_stack, max_locals;
    const char *const *annotations; /* descriptors, up to a NULL; may be NULL */
};

/* Adds a field, or a method with what is in `writer->code`, which it empties. */
void classfile_define(struct class_writer *writer, const struct class_definition *member);
/* Frees what the writer holds. Gives 0, -ENOMEM or -E2BIG. */
int classfile_finish(struct class_writer *writer, const char *name, struct class_bytes *out);
