/* Labels and relocation. References within the batch are patched as soon as both ends are known,
 * and the others once the commit has an address. */
#include <errno.h>
#include <stdlib.h>

#include "stubgen/backend.h"
#include "stubgen/labels.h"

static struct masm_label append_label(struct batch *batch, const char *name) {
    batch->labels.items[batch->labels.count] = (struct label){name ?: "label", NO_OFFSET, NO_USE};
    return (struct masm_label){batch->first_label_id + (uint32_t)batch->labels.count++};
}

/* The slow paths are out of line, so that the fast paths need no stack frame. */
__attribute__((noinline, cold)) static struct masm_label grow_labels(struct batch *batch,
                                                                     const char *name) {
    return list_has_room(batch, batch->labels) ? append_label(batch, name) : (struct masm_label){0};
}

struct masm_label masm_label_new(struct masm *a, const char *name) {
    struct batch *batch = batch_of(a);
    if (batch->labels.count == batch->labels.capacity)
        return grow_labels(batch, name);
    return append_label(batch, name);
}

static struct label *find_label(struct batch *batch, struct masm_label handle) {
    struct label *label = usable_label(batch, handle);
    if (!label)
        masm_fail(&batch->cursor, -EINVAL, "the label was not made since the last commit");
    return label;
}

ptrdiff_t masm_label_offset(struct masm *a, struct masm_label label) {
    const struct label *found = find_label(batch_of(a), label);
    return found ? found->offset : NO_OFFSET;
}

static void patch_use(struct batch *batch, struct patch_site site, const struct label *label) {
    if (!stubgen_backend_patch(batch->cursor.start + site.offset, site.length, site.kind,
                               site.offset, (uintptr_t)label->offset))
        stubgen_batch_fail(batch, -ERANGE, site.offset, "label '%s' is out of reach", label->name);
}

__attribute__((noinline)) static void patch_uses(struct batch *batch, const struct label *label) {
    const struct label_use *uses = batch->label_uses.items;
    for (int32_t use = label->last_use; use != NO_USE; use = uses[use].previous)
        patch_use(batch, uses[use].site, label);
}

__attribute__((noinline, cold)) static void bind_slow_path(struct batch *batch,
                                                           struct masm_label handle) {
    const struct label *label = find_label(batch, handle);
    if (label && label->offset != NO_OFFSET)
        stubgen_batch_fail(batch, -EINVAL, (ptrdiff_t)masm_offset(&batch->cursor),
                           "label '%s' is bound twice", label->name);
    else if (label && list_has_room(batch, batch->notes))
        masm_bind(&batch->cursor, handle);
}

void masm_bind(struct masm *a, struct masm_label handle) {
    struct batch *batch = batch_of(a);
    struct label *label = usable_label(batch, handle);
    if (!label || label->offset != NO_OFFSET || batch->notes.count == batch->notes.capacity) {
        bind_slow_path(batch, handle);
        return;
    }
    label->offset = (int32_t)masm_offset(a);
    batch->notes.items[batch->notes.count++] =
        (struct stub_note){label->offset, STUB_NOTE_LABEL, label->name};
    if (label->last_use != NO_USE)
        patch_uses(batch, label);
}

void masm_mark_instruction(struct masm *a) {
    struct batch *batch = batch_of(a);
    if (batch->marked_instruction != NO_OFFSET)
        masm_fail(a, -EINVAL, "instruction marks overlap");
    batch->marked_instruction = (int32_t)masm_offset(a);
}

static struct patch_site end_instruction(struct batch *batch, uint8_t kind) {
    int32_t begin = batch->marked_instruction;
    size_t length = masm_offset(&batch->cursor) - (size_t)begin;
    if (begin == NO_OFFSET || length == 0 || length > MASM_ROOM)
        masm_fail(&batch->cursor, -EINVAL, "a relocation needs a mark before its instruction");
    batch->marked_instruction = NO_OFFSET;
    return (struct patch_site){(uint32_t)begin, (uint8_t)length, kind};
}

void masm_relocate_to_label(struct masm *a, uint8_t kind, struct masm_label handle) {
    struct batch *batch = batch_of(a);
    struct patch_site site = end_instruction(batch, kind);
    struct label *label = find_label(batch, handle);
    if (!label)
        return;
    if (label->offset != NO_OFFSET)
        patch_use(batch, site, label);
    else if (list_has_room(batch, batch->label_uses))
        add_label_use(batch, label, site);
}

void masm_relocate_to_address(struct masm *a, uint8_t kind, uintptr_t address) {
    struct batch *batch = batch_of(a);
    struct patch_site site = end_instruction(batch, kind);
    list_append(batch, batch->relocations, {site, address});
}

void masm_emit_address(struct masm *a, struct masm_label label) {
    struct batch *batch = batch_of(a);
    list_append(batch, batch->address_words, {(uint32_t)masm_offset(a), label});
    masm_emit(a, &(uintptr_t){0}, sizeof(uintptr_t));
}

void masm_export(struct masm *a, struct masm_label label, stub_code *entry) {
    struct batch *batch = batch_of(a);
    list_append(batch, batch->exports, {label, entry});
}

void stub_export(struct masm *a, stub_code *entry) {
    struct batch *batch = batch_of(a);
    const struct queued_stub *stub = batch_open_stub(batch);
    if (!stub) {
        masm_fail(a, -EINVAL, "stub_export needs an open mark");
        return;
    }
    MASM_LABEL(a, begin);
    struct label *label = find_label(batch, begin);
    if (label)
        label->offset = (int32_t)stub->code.begin;
    masm_export(a, begin, entry);
}

struct masm_label masm_data(struct masm *a, const void *bytes, size_t size) {
    struct batch *batch = batch_of(a);
    MASM_LABEL(a, data);
    uint8_t *copy = size ? malloc(size) : NULL;
    if (!copy)
        masm_fail(a, size ? -ENOMEM : -EINVAL,
                  size ? "out of memory" : "masm_data needs at least one byte");
    else if (list_append(batch, batch->constants, {data, copy, size}))
        memcpy(copy, bytes, size);
    else
        free(copy);
    return data;
}

static void emit_constants(struct batch *batch) {
    struct masm *a = &batch->cursor;
    for (size_t i = 0; i < batch->constants.count; i++) {
        const struct constant *constant = &batch->constants.items[i];
        size_t alignment = 4;
        while (alignment < constant->size && alignment < MASM_MAX_ALIGNMENT)
            alignment *= 2;
        masm_align_data(a, alignment);
        masm_bind(a, constant->label);
        masm_emit(a, constant->bytes, constant->size);
    }
}

static void require_bound(struct batch *batch, const struct label *label, ptrdiff_t used_at) {
    if (label && label->offset == NO_OFFSET)
        stubgen_batch_fail(batch, -EINVAL, used_at, "label '%s' is never bound", label->name);
}

void stubgen_finish_labels(struct batch *batch) {
    if (batch->marked_instruction != NO_OFFSET)
        stubgen_batch_fail(batch, -EINVAL, batch->marked_instruction,
                           "an instruction mark is still open");
    emit_constants(batch);
    for (size_t i = 0; i < batch->labels.count; i++) {
        const struct label *label = &batch->labels.items[i];
        if (label->last_use != NO_USE)
            require_bound(batch, label, batch->label_uses.items[label->last_use].site.offset);
    }
    for (size_t i = 0; i < batch->address_words.count; i++) {
        const struct address_word *word = &batch->address_words.items[i];
        require_bound(batch, find_label(batch, word->label), word->offset);
    }
    for (size_t i = 0; i < batch->exports.count; i++)
        require_bound(batch, find_label(batch, batch->exports.items[i].label), NO_OFFSET);
}

static uintptr_t final_address(const struct batch *batch, struct masm_label label,
                               uintptr_t address) {
    return address + (uintptr_t)batch->labels.items[label.id - batch->first_label_id].offset;
}

void stubgen_relocate(struct batch *batch, uintptr_t address) {
    uint8_t *code = batch->cursor.start;
    for (size_t i = 0; i < batch->relocations.count; i++) {
        struct patch_site site = batch->relocations.items[i].site;
        uintptr_t target = batch->relocations.items[i].target;
        if (!stubgen_backend_patch(code + site.offset, site.length, site.kind,
                                   address + site.offset, target))
            stubgen_batch_fail(batch, -ERANGE, site.offset,
                               "address 0x%lx is out of reach from the code cache; use call_far, "
                               "jump_far or load_address",
                               target);
    }
    for (size_t i = 0; i < batch->address_words.count; i++) {
        const struct address_word *word = &batch->address_words.items[i];
        uintptr_t target = final_address(batch, word->label, address);
        memcpy(code + word->offset, &target, sizeof target);
    }
}

void stubgen_store_exports(struct batch *batch, uintptr_t address) {
    for (size_t i = 0; i < batch->exports.count; i++) {
        const struct export *export = &batch->exports.items[i];
        uintptr_t target = final_address(batch, export->label, address);
        /* The caller's variable may be a pointer to a function of any type. */
        memcpy(export->entry, &target, sizeof target);
    }
}
