/* The commit. Every step that can fail runs before publishing; entry points are stored after. */
#include <errno.h>
#include <stdlib.h>

#include "stubgen/generator.h"

struct commit {
    struct perfmap_reservation reservation;
    size_t count;
    struct stub **stubs;
    struct perfmap_symbol *symbols;
    struct perfmap_details *details;
    struct perfmap_line *lines;
};

static void commit_done(struct commit *commit) {
    for (size_t i = 0; commit->stubs && i < commit->count; i++)
        free(commit->stubs[i]);
    free(commit->stubs);
    free(commit->symbols);
    free(commit->details);
    free(commit->lines);
}

/* Copies the stub's line records, except empty and repeated ones. Returns their count. */
static size_t collect_lines(const struct batch *batch, const struct queued_stub *stub,
                            struct perfmap_line *lines) {
    size_t count = 0;
    for (size_t i = stub->lines.begin; i < stub->lines.end; i++) {
        struct perfmap_line line = stubgen_line(batch, i);
        if (line.offset >= stub->code.end)
            break;
        line.offset -= (uint32_t)stub->code.begin;
        if (count > 0 && lines[count - 1].offset == line.offset)
            count--;
        if (count == 0 || lines[count - 1].line != line.line || lines[count - 1].file != line.file)
            lines[count++] = line;
    }
    return count;
}

static struct perfmap_symbol symbol_of(const struct stub_descriptor *stub, enum stub_flags flags,
                                       const struct perfmap_details *details) {
    return (struct perfmap_symbol){
        .group = *stub->group ? stub->group : NULL,
        .name = stub->name,
        .code = (const void *)stub->begin,
        .size = stub->end - stub->begin,
        .index = (uint32_t)stub->index,
        .kind = flags & STUB_INTERPRETER ? PERFMAP_KIND_INTERPRETER : PERFMAP_KIND_STUB,
        .flags = flags & STUB_RETURN_PROBE_SAFE ? PERFMAP_RETURN_PROBE_SAFE : 0,
        .details = details,
    };
}

static bool build_descriptors(struct stubgen *generator, struct commit *commit) {
    const struct batch *batch = &generator->batch;
    commit->count = batch->stubs.count;
    commit->stubs = calloc(commit->count, sizeof *commit->stubs);
    commit->symbols = calloc(commit->count, sizeof *commit->symbols);
    commit->details = calloc(commit->count, sizeof *commit->details);
    commit->lines = calloc(stubgen_line_count(batch) + 1, sizeof *commit->lines);
    if (!commit->stubs || !commit->symbols || !commit->details || !commit->lines)
        return false;

    for (size_t i = 0; i < commit->count; i++) {
        const struct queued_stub *queued = &batch->stubs.items[i];
        struct stub *stub =
            stubgen_build_descriptor(batch, queued, (uintptr_t)commit->reservation.code);
        if (!stub)
            return false;
        commit->stubs[i] = stub;
        stub->descriptor.index = generator->catalog.count + i + 1;
        struct perfmap_line *lines = commit->lines + queued->lines.begin;
        commit->details[i] = stubgen_frame_details(batch, queued);
        commit->details[i].lines = lines;
        commit->details[i].line_count = collect_lines(batch, queued, lines);
        commit->symbols[i] = symbol_of(&stub->descriptor, queued->flags, &commit->details[i]);
    }
    return stubgen_catalog_reserve(&generator->catalog, commit->count);
}

static void fail_with_cache_error(struct batch *batch, int error) {
    if (error == -ENOSPC)
        stubgen_batch_fail(batch, error, NO_OFFSET, "the code cache is full");
    else if (error == -ENAMETOOLONG)
        stubgen_batch_fail(batch, error, NO_OFFSET, "the name of a stub is too long");
    else
        stubgen_batch_fail(batch, error, NO_OFFSET, "cannot commit to the code cache: %s",
                           strerror(-error));
}

static void publish(struct stubgen *generator) {
    struct batch *batch = &generator->batch;
    size_t size = masm_offset(&batch->cursor);
    __attribute__((cleanup(commit_done))) struct commit commit = {0};
    int error = perfmap_reserve(generator->perfmap, size, &commit.reservation);
    if (error) {
        fail_with_cache_error(batch, error);
        return;
    }
    uintptr_t address = (uintptr_t)commit.reservation.code;
    stubgen_relocate(batch, address);
    if (batch->error || !build_descriptors(generator, &commit)) {
        stubgen_batch_fail(batch, -ENOMEM, NO_OFFSET, "out of memory");
        perfmap_cancel(generator->perfmap, &commit.reservation);
        return;
    }
    memcpy(commit.reservation.writable, batch->cursor.start, size);
    error =
        perfmap_commit(generator->perfmap, &commit.reservation, size, commit.symbols, commit.count);
    if (error) {
        fail_with_cache_error(batch, error);
        return;
    }
    for (size_t i = 0; i < commit.count; i++) {
        stubgen_catalog_add(&generator->catalog, commit.stubs[i]);
        commit.stubs[i] = NULL;
    }
    stubgen_store_exports(batch, address);
}

static void check_marks(struct batch *batch) {
    struct masm *a = &batch->cursor;
    size_t count = batch->stubs.count;
    if (batch->stub_is_open)
        masm_fail(a, -EBUSY, "the stub's mark is still open");
    else if (count == 0 && (masm_offset(a) > 0 || batch->exports.count > 0))
        masm_fail(a, -EINVAL, "no stub mark names the code");
    else if (count > 0 && (batch->stubs.items[count - 1].flags & STUB_FALLS_THROUGH))
        stubgen_batch_fail(batch, -EINVAL, (ptrdiff_t)batch->stubs.items[count - 1].code.end - 1,
                           "STUB_FALLS_THROUGH is set, but no stub follows");
    stubgen_check_unnamed_code(batch);
}

int stubgen_finish(struct stubgen *generator) {
    struct batch *batch = &generator->batch;
    check_marks(batch);
    stubgen_finish_labels(batch);
    if (!batch->error && batch->stubs.count > 0)
        publish(generator);
    int error = batch->error;
    stubgen_batch_reset(batch);
    return error;
}
