/* One method while it is rewritten. An offset is in the old code, and a position in the new:
 *
 *   entry hook | the old code, with a hook before each return | handlers that call `thrown`
 */
#pragma once

#include <string.h>

#include "classfile/rewriter.h"

/* What the verifier knows of `this`, which decides the handler that may cover an instruction. */
enum receiver {
    RECEIVER_INITIALIZED, /* or the method is no constructor */
    RECEIVER_UNINITIALIZED,
    RECEIVER_UNKNOWN,
};

struct code_place {
    uint32_t position;    /* for a return, that of its hook */
    uint32_t next_return; /* the offset of the first one from here on, or the code's size */
    bool is_instruction;
    /* The rest is only for constructors. */
    bool has_frame;
    enum receiver receiver;
    uint32_t pending; /* at a frame, no fewer than the objects that could be mistaken for `this` */
};

struct method_edit {
    struct class_file *file;
    struct class_pool *pool;
    const struct class_member *method;
    const struct class_code *code;
    struct method_hooks *hooks;
    struct code_place *places; /* one for each offset, and one for the end */
    bool keeps_start;          /* in a long that follows the method's own locals */
    struct class_bytes entry, returned, thrown;
    uint32_t max_stack;
};

/* Both return false. */
static inline bool refuse_method(struct method_edit *edit, const char *reason) {
    edit->hooks->refusal = edit->hooks->refusal ?: reason;
    return false;
}

static inline bool refuse_damaged(struct method_edit *edit) {
    return refuse_method(edit, "its code is malformed");
}

/* Refuses the method unless an instruction begins at the offset, or the code ends there. */
static inline uint32_t position_of(struct method_edit *edit, int64_t offset) {
    if (offset < 0 || offset > edit->code->size || !edit->places[offset].is_instruction)
        return refuse_damaged(edit);
    return edit->places[offset].position;
}

static inline bool is_constructor(const struct method_edit *edit) {
    return strcmp(edit->method->name, "<init>") == 0;
}

/* Whether the instruction at this offset is a `new` of the class or of its superclass. */
bool classfile_creates_like_receiver(const struct method_edit *edit, uint32_t offset);
/* Sets every instruction's `receiver`, from those at the frames. */
void classfile_follow_receiver(struct method_edit *edit);

struct stack_map {
    struct class_bytes frames;
    uint32_t count;
    uint32_t next_position; /* one past the last frame's */
};

/* Moves the method's own frames, and notes at their places what they say of `this`. */
void classfile_move_frames(struct method_edit *edit, struct stack_map *map);
void classfile_add_handler_frame(struct method_edit *edit, struct stack_map *map, uint32_t position,
                                 enum receiver receiver);

void classfile_move_handlers(struct method_edit *edit, struct class_bytes *table);
/* Appends to each of the three what calls `thrown`. */
void classfile_add_handlers(struct method_edit *edit, struct class_bytes *code,
                            struct class_bytes *table, struct stack_map *map);
/* Empties `map`. */
void classfile_put_attributes(struct method_edit *edit, struct stack_map *map,
                              struct class_bytes *out);
