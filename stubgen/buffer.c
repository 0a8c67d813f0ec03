/* The code buffer, its line records and its sticky error. */
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

#include "stubgen/backend.h"
#include "stubgen/batch.h"

enum {
    FIRST_CAPACITY = 16384,
    FIRST_LIST_CAPACITY = 32,
};

static uint8_t *limit_after(const struct batch *batch, size_t line_count) {
    return batch->cursor.start + batch->capacity - (line_count + 1) * sizeof(struct masm_line) -
           MASM_ROOM;
}

static struct masm_line *line_record(const struct batch *batch, size_t index) {
    return (struct masm_line *)(void *)(limit_after(batch, index) + MASM_ROOM);
}

size_t stubgen_line_count(const struct batch *batch) {
    return (size_t)(limit_after(batch, 0) - batch->cursor.limit) / sizeof(struct masm_line);
}

struct perfmap_line stubgen_line(const struct batch *batch, size_t index) {
    const struct masm_line *record = line_record(batch, index);
    return (struct perfmap_line){record->pc - (uint32_t)(uintptr_t)batch->cursor.start,
                                 record->line, record->file};
}

static void rewind_buffer(struct batch *batch) {
    batch->cursor.pc = batch->cursor.start;
    batch->cursor.limit = limit_after(batch, 0);
}

int stubgen_batch_init(struct batch *batch) {
    batch->cursor.start = malloc(FIRST_CAPACITY);
    if (!batch->cursor.start)
        return -ENOMEM;
    batch->capacity = FIRST_CAPACITY;
    batch->first_label_id = 1;
    stubgen_batch_reset(batch);
    return 0;
}

void stubgen_batch_reset(struct batch *batch) {
    for (size_t i = 0; i < batch->constants.count; i++)
        free(batch->constants.items[i].bytes);
    for (size_t i = 0; i < batch->notes.count; i++)
        if (batch->notes.items[i].kind == STUB_NOTE_COMMENT)
            free((char *)batch->notes.items[i].text);
    for (size_t i = 0; i < batch->stubs.count; i++)
        free(batch->stubs.items[i].symbol);
    batch->first_label_id += (uint32_t)batch->labels.count;
    batch->labels.count = batch->label_uses.count = batch->relocations.count = 0;
    batch->address_words.count = batch->exports.count = batch->constants.count = 0;
    batch->notes.count = batch->frame_steps.count = batch->stubs.count = 0;
    batch->error = 0;
    batch->marked_instruction = NO_OFFSET;
    batch->stub_is_open = false;
    batch->next_stub_offset = batch->marked_line_count = 0;
    rewind_buffer(batch);
}

void stubgen_batch_done(struct batch *batch) {
    stubgen_batch_reset(batch);
    free(batch->labels.items);
    free(batch->label_uses.items);
    free(batch->relocations.items);
    free(batch->address_words.items);
    free(batch->exports.items);
    free(batch->constants.items);
    free(batch->notes.items);
    free(batch->frame_steps.items);
    free(batch->stubs.items);
    free(batch->cursor.start);
}

void *stubgen_list_grow(struct batch *batch, void *items, size_t *capacity, size_t item_size) {
    size_t wanted = *capacity ? *capacity * 2 : FIRST_LIST_CAPACITY;
    void *grown = reallocarray(items, wanted, item_size);
    if (!grown) {
        masm_fail(&batch->cursor, -ENOMEM, "out of memory");
        return items;
    }
    *capacity = wanted;
    return grown;
}

static const struct queued_stub *stub_at(struct batch *batch, size_t offset) {
    const struct queued_stub *open = batch_open_stub(batch);
    if (open && offset >= open->code.begin)
        return open;
    for (size_t i = 0; i < batch->stubs.count; i++) {
        const struct queued_stub *stub = &batch->stubs.items[i];
        if (offset >= stub->code.begin && offset < stub->code.end)
            return stub;
    }
    return NULL;
}

static struct perfmap_line line_at(const struct batch *batch, size_t offset) {
    for (size_t i = stubgen_line_count(batch); i-- > 0;) {
        struct perfmap_line line = stubgen_line(batch, i);
        if (line.offset <= offset)
            return line;
    }
    return (struct perfmap_line){0};
}

void stubgen_batch_fail(struct batch *batch, int error, ptrdiff_t offset, const char *format, ...) {
    if (batch->error)
        return;
    batch->error = error < 0 ? error : -EINVAL;
    char reason[MESSAGE_SIZE / 4];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);

    const struct queued_stub *stub = offset == NO_OFFSET ? NULL : stub_at(batch, offset);
    struct perfmap_line line =
        offset == NO_OFFSET ? (struct perfmap_line){0} : line_at(batch, offset);
    char place[MESSAGE_SIZE / 4] = "", source[MESSAGE_SIZE / 4] = "";
    if (stub)
        snprintf(place, sizeof place, "%.100s+%zu: ", stub->symbol, offset - stub->code.begin);
    if (line.file && (!stub || line.offset >= stub->code.begin))
        snprintf(source, sizeof source, " (%.100s:%u)", basename(line.file), line.line);
    snprintf(batch->message, sizeof batch->message, "%s%s%s", place, reason, source);
}

void masm_fail(struct masm *a, int error, const char *reason) {
    stubgen_batch_fail(batch_of(a), error, (ptrdiff_t)masm_offset(a), "%s", reason);
}

static void double_buffer(struct batch *batch) {
    struct masm *a = &batch->cursor;
    if (batch->capacity >= MASM_MAX_BYTES) {
        masm_fail(a, -E2BIG,
                  "more than 256 MiB of code and line records in one batch; commit more often");
        return;
    }
    size_t offset = masm_offset(a), line_count = stubgen_line_count(batch);
    uint32_t old_start = (uint32_t)(uintptr_t)a->start;
    uint8_t *start = realloc(a->start, batch->capacity * 2);
    if (!start) {
        masm_fail(a, -ENOMEM, "out of memory");
        return;
    }
    size_t line_bytes = line_count * sizeof(struct masm_line);
    uint8_t *lines = start + batch->capacity - line_bytes;
    memcpy(lines + batch->capacity, lines, line_bytes);
    batch->capacity *= 2;
    a->start = start;
    a->pc = start + offset;
    a->limit = limit_after(batch, line_count);
    for (size_t i = 0; i < line_count; i++)
        line_record(batch, i)->pc += (uint32_t)(uintptr_t)start - old_start;
}

/* Always makes room. A failed batch rewinds and overwrites itself, so encoders need no check. */
void masm_grow(struct masm *a, uint8_t *pc, uint8_t *limit) {
    struct batch *batch = batch_of(a);
    a->pc = pc;
    a->limit = limit;
    if (!batch->error)
        double_buffer(batch);
    if (batch->error)
        rewind_buffer(batch);
}

/* NULL if the batch has failed. */
static uint8_t *reserve_bytes(struct masm *a, size_t size) {
    struct batch *batch = batch_of(a);
    while (!batch->error && (a->pc >= a->limit || (size_t)(a->limit - a->pc) < size))
        double_buffer(batch);
    if (batch->error)
        return NULL;
    a->pc += size;
    return a->pc - size;
}

void masm_emit(struct masm *a, const void *bytes, size_t size) {
    uint8_t *place = reserve_bytes(a, size);
    if (place && size)
        memcpy(place, bytes, size);
}

void stubgen_pad_with_traps(struct masm *a, size_t size) {
    uint8_t *place = reserve_bytes(a, size);
    if (place)
        stubgen_backend_traps(place, size);
}

static size_t padding_for(struct masm *a, size_t alignment) {
    if (alignment > MASM_MAX_ALIGNMENT || __builtin_popcountl(alignment) != 1) {
        masm_fail(a, -EINVAL, "the alignment must be a power of two up to 64");
        return 0;
    }
    return -masm_offset(a) & (alignment - 1);
}

void masm_align(struct masm *a, size_t alignment) {
    size_t size = padding_for(a, alignment);
    uint8_t *place = reserve_bytes(a, size);
    if (place)
        stubgen_backend_nops(place, size);
}

void masm_align_data(struct masm *a, size_t alignment) {
    stubgen_pad_with_traps(a, padding_for(a, alignment));
}
