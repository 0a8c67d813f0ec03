/* The code, labels and stubs queued since the last commit. */
#pragma once

#include <stubscope/perfmap.h>
#include <stubscope/stubgen.h>

#include "stubgen/catalog.h"

#define LIST(type)       \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* Makes room for one more item, or fails the batch and gives false. */
#define list_has_room(batch, list)                                                        \
    (MASM_LIKELY((list).count < (list).capacity) ||                                       \
     ((list).items =                                                                      \
          stubgen_list_grow(batch, (list).items, &(list).capacity, sizeof *(list).items), \
      (list).count < (list).capacity))

#define list_append(batch, list, ...) \
    (list_has_room(batch, list) &&    \
     ((list).items[(list).count++] = (__typeof__(*(list).items))__VA_ARGS__, true))

enum {
    NO_OFFSET = -1,
    NO_USE = -1,
    MESSAGE_SIZE = 512,
};

/* An instruction with a field to patch. */
struct patch_site {
    uint32_t offset;
    uint8_t length;
    uint8_t kind;
};

struct label {
    const char *name;
    int32_t offset;   /* NO_OFFSET until bound */
    int32_t last_use; /* an index in label_uses, or NO_USE */
};

/* A forward reference, patched when its label is bound. The uses of one label form a chain. */
struct label_use {
    struct patch_site site;
    int32_t previous;
};

/* These three are resolved at the commit, once the batch has its address. */
struct relocation {
    struct patch_site site;
    uintptr_t target;
};

struct address_word {
    uint32_t offset;
    struct masm_label label;
};

struct export {
    struct masm_label label;
    stub_code *entry;
};

struct constant {
    struct masm_label label;
    uint8_t *bytes;
    size_t size;
};

/* A range of the code, or of one of the batch's lists. */
struct span {
    size_t begin;
    size_t end;
};

struct queued_stub {
    char *symbol;
    size_t group_length;
    enum stub_flags flags;
    struct stub_shape shape;
    struct span code, lines, notes, frame;
};

struct batch {
    struct masm cursor;
    size_t capacity;
    struct stubgen_options options;

    int error;
    char message[MESSAGE_SIZE];

    int32_t marked_instruction; /* NO_OFFSET outside an instruction mark */
    bool stub_is_open;          /* the last of `stubs` */
    size_t next_stub_offset;    /* leaves room for perf's unwind tables after the last stub */
    size_t marked_line_count;   /* line records up to the end of the last stub's epilog */
    struct perfmap_frame_step frame_address;
    uint32_t first_label_id; /* ids never repeat, so that a stale label is noticed */

    LIST(struct label) labels;
    LIST(struct label_use) label_uses;
    LIST(struct relocation) relocations;
    LIST(struct address_word) address_words;
    LIST(struct export) exports;
    LIST(struct constant) constants;
    LIST(struct stub_note) notes; /* owns the text of comments */
    LIST(struct perfmap_frame_step) frame_steps;
    LIST(struct queued_stub) stubs;
};

static inline struct batch *batch_of(struct masm *a) {
    return (struct batch *)a;
}

static inline struct queued_stub *batch_open_stub(struct batch *batch) {
    return batch->stub_is_open ? &batch->stubs.items[batch->stubs.count - 1] : NULL;
}

int stubgen_batch_init(struct batch *batch);
/* Empties the batch, and keeps its memory and its latest message. */
void stubgen_batch_reset(struct batch *batch);
void stubgen_batch_done(struct batch *batch);

/* Fails the batch with a message that names the stub at `offset`, if there is one. */
__attribute__((format(printf, 4, 5), cold)) void
stubgen_batch_fail(struct batch *batch, int error, ptrdiff_t offset, const char *format, ...);

/* Returns the reallocated items. Out of memory, fails the batch and returns the old ones. */
__attribute__((cold)) void *stubgen_list_grow(struct batch *batch, void *items, size_t *capacity,
                                              size_t item_size);

size_t stubgen_line_count(const struct batch *batch);
/* Its offset counts from the start of the batch. */
struct perfmap_line stubgen_line(const struct batch *batch, size_t index);

void stubgen_pad_with_traps(struct masm *a, size_t size);
/* Fails the batch if an instruction was emitted since the last mark closed. Data is allowed. */
void stubgen_check_unnamed_code(struct batch *batch);
/* The stub's unwind information, without its lines. */
struct perfmap_details stubgen_frame_details(const struct batch *batch,
                                             const struct queued_stub *stub);

/* The steps of a commit that concern labels, in their order. */
void stubgen_finish_labels(struct batch *batch);
void stubgen_relocate(struct batch *batch, uintptr_t address);
void stubgen_store_exports(struct batch *batch, uintptr_t address);
