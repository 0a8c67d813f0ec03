/* Finds where a constructor's `this` is initialized. The verifier wants one handler for the code
 * before that call, another for the code after it, and none for the call. Frames say which side
 * they are on, so only the straight runs between them have to be followed. */
#include <string.h>

#include "classfile/method_edit.h"

static bool is_like_receiver(const struct class_file *file, uint16_t class_index) {
    const char *name = classfile_class_name(file, class_index);
    return strcmp(name, file->name) == 0 || strcmp(name, file->superclass) == 0;
}

bool classfile_creates_like_receiver(const struct method_edit *edit, uint32_t offset) {
    const uint8_t *bytes = edit->code->bytes;
    return offset + 2 < edit->code->size && bytes[offset] == BC_new &&
           is_like_receiver(edit->file, big_endian_16(bytes + offset + 1));
}

static bool may_initialize_receiver(const struct class_file *file, const struct instruction *at) {
    const struct class_constant *callee = classfile_constant(file, at->index);
    if (at->opcode != BC_invokespecial || callee->tag != TAG_METHOD)
        return false;
    const char *name = file->constants[file->constants[callee->second].first].text;
    return strcmp(name, "<init>") == 0 && is_like_receiver(file, callee->first);
}

void classfile_follow_receiver(struct method_edit *edit) {
    enum receiver receiver = RECEIVER_UNINITIALIZED;
    uint32_t pending = 0;
    struct instruction at;
    for (uint32_t offset = 0; offset < edit->code->size; offset += at.length) {
        classfile_decode(edit->code->bytes, edit->code->size, offset, &at);
        struct code_place *place = &edit->places[offset];
        if (place->has_frame) {
            receiver = place->receiver;
            pending = place->pending;
        }
        place->receiver = receiver;
        if (receiver == RECEIVER_INITIALIZED)
            continue;
        pending += classfile_creates_like_receiver(edit, offset);
        if (at.bytecode->kind == KIND_STORE && at.index == 0)
            receiver = place->receiver = RECEIVER_UNKNOWN;
        if (!may_initialize_receiver(edit->file, &at))
            continue;
        /* In super(new Super()), only the second call is sure to have initialized `this`. */
        place->receiver = RECEIVER_UNKNOWN;
        receiver = pending ? RECEIVER_UNKNOWN : RECEIVER_INITIALIZED;
        pending -= pending > 0;
    }
}
