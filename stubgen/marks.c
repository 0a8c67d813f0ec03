/* Stub marks, and the comments of the open stub. */
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

#include "stubgen/backend.h"
#include "stubgen/batch.h"

/* A stub that starts on a cache line spans the fewest lines. */
enum {
    STUB_ALIGNMENT = 64
};

static bool previous_stub_falls_through(const struct batch *batch) {
    return batch->stubs.count > 0 &&
           (batch->stubs.items[batch->stubs.count - 1].flags & STUB_FALLS_THROUGH);
}

void stubgen_check_unnamed_code(struct batch *batch) {
    if (stubgen_line_count(batch) <= batch->marked_line_count)
        return;
    uint32_t offset = stubgen_line(batch, batch->marked_line_count).offset;
    if (offset < masm_offset(&batch->cursor))
        stubgen_batch_fail(batch, -EINVAL, offset, "no stub mark names the code");
}

static void check_instruction_alignment(struct batch *batch, const struct queued_stub *stub) {
    uint32_t low_bits = stubgen_backend_instruction_alignment - 1;
    for (size_t i = stub->lines.begin; low_bits && i < stub->lines.end; i++) {
        uint32_t offset = stubgen_line(batch, i).offset;
        if (offset & low_bits)
            stubgen_batch_fail(batch, -EINVAL, offset, "the instruction is not aligned");
    }
}

static void begin_stub(struct batch *batch, const char *symbol) {
    struct masm *a = &batch->cursor;
    stubgen_check_unnamed_code(batch);
    if (previous_stub_falls_through(batch))
        return;
    if (masm_offset(a) < batch->next_stub_offset)
        stubgen_pad_with_traps(a, batch->next_stub_offset - masm_offset(a));
    masm_align_data(a, STUB_ALIGNMENT);
    if (batch->options.prolog)
        batch->options.prolog(a, symbol, batch->options.hook_context);
}

struct stub_mark stub_mark_open(struct masm *a, const char *group, const char *name,
                                enum stub_flags flags) {
    struct batch *batch = batch_of(a);
    char *symbol;
    if (batch->stub_is_open)
        masm_fail(a, -EINVAL, "stub marks do not nest");
    else if (!name || !*name)
        stubgen_batch_fail(batch, -EINVAL, NO_OFFSET, "a stub needs a name");
    if (batch->error)
        return (struct stub_mark){NULL};
    group = group ?: "";
    if (asprintf(&symbol, "%s%s%s", group, *group ? "::" : "", name) < 0) {
        masm_fail(a, -ENOMEM, "out of memory");
        return (struct stub_mark){NULL};
    }

    begin_stub(batch, symbol);
    struct queued_stub stub = {
        .symbol = symbol,
        .group_length = strlen(group),
        .flags = flags,
        .code.begin = masm_offset(a),
        .lines.begin = stubgen_line_count(batch),
        .notes.begin = batch->notes.count,
        .frame.begin = batch->frame_steps.count,
    };
    batch->stub_is_open = list_append(batch, batch->stubs, stub);
    if (!batch->stub_is_open)
        free(symbol);
    batch->frame_address =
        (struct perfmap_frame_step){.reg = PERFMAP_REG_SP, .value = stubgen_backend_entry_cfa};
    return (struct stub_mark){a};
}

struct perfmap_details stubgen_frame_details(const struct batch *batch,
                                             const struct queued_stub *stub) {
    static const struct perfmap_frame_step no_steps;
    size_t count = stub->frame.end - stub->frame.begin;
    return (struct perfmap_details){
        .size = sizeof(struct perfmap_details),
        .frame = count ? batch->frame_steps.items + stub->frame.begin : &no_steps,
        .frame_step_count = count,
    };
}

void stub_mark_close(struct stub_mark *mark) {
    struct masm *a = mark->assembler;
    mark->assembler = NULL;
    struct batch *batch = batch_of(a);
    struct queued_stub *stub = a ? batch_open_stub(batch) : NULL;
    if (!stub)
        return;
    stub->code.end = masm_offset(a);
    if (stub->code.end == stub->code.begin)
        masm_fail(a, -EINVAL, "the stub is empty");
    batch->stub_is_open = false;
    if (batch->error)
        return;

    /* A rule after the last instruction describes nothing. */
    while (batch->frame_steps.count > stub->frame.begin &&
           batch->frame_steps.items[batch->frame_steps.count - 1].offset ==
               stub->code.end - stub->code.begin)
        batch->frame_steps.count--;
    stub->lines.end = stubgen_line_count(batch);
    stub->notes.end = batch->notes.count;
    stub->frame.end = batch->frame_steps.count;
    check_instruction_alignment(batch, stub);
    struct perfmap_details details = stubgen_frame_details(batch, stub);
    batch->next_stub_offset = stub->code.end + perfmap_unwind_gap(&details);
    if (batch->options.epilog && !(stub->flags & STUB_FALLS_THROUGH))
        batch->options.epilog(a, stub->symbol, batch->options.hook_context);
    batch->marked_line_count = stubgen_line_count(batch);
}

void masm_comment(struct masm *a, const char *format, ...) {
    struct batch *batch = batch_of(a);
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        masm_fail(a, -ENOMEM, "out of memory");
    else if (!list_append(batch, batch->notes, {(uint32_t)masm_offset(a), STUB_NOTE_COMMENT, text}))
        free(text);
}
