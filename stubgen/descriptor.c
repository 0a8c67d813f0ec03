/* Building a descriptor from a queued stub, and printing one. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "stubgen/generator.h"

enum {
    LISTED_BYTES = 11 /* the width of the column; longer instructions overflow it */
};

static char *append_copy(char **next, const void *bytes, size_t size) {
    char *copy = memcpy(*next, bytes, size);
    copy[size] = '\0';
    *next += size + 1;
    return copy;
}

struct stub *stubgen_build_descriptor(const struct batch *batch, const struct queued_stub *queued,
                                      uintptr_t batch_address) {
    size_t note_count = queued->notes.end - queued->notes.begin;
    size_t code_size = queued->code.end - queued->code.begin;
    size_t symbol_length = strlen(queued->symbol);
    size_t text_size = (code_size + 1) + (symbol_length + 1) + (queued->group_length + 1);
    for (size_t i = queued->notes.begin; i < queued->notes.end; i++)
        text_size += strlen(batch->notes.items[i].text) + 1;
    struct stub *stub = calloc(1, sizeof *stub + note_count * sizeof *stub->notes + text_size);
    if (!stub)
        return NULL;

    char *next = (char *)(stub->notes + note_count);
    struct stub_descriptor *descriptor = &stub->descriptor;
    descriptor->symbol = append_copy(&next, queued->symbol, symbol_length);
    descriptor->group = append_copy(&next, queued->symbol, queued->group_length);
    descriptor->name = descriptor->symbol;
    if (queued->group_length > 0)
        descriptor->name += queued->group_length + strlen("::");
    descriptor->begin = batch_address + queued->code.begin;
    descriptor->end = batch_address + queued->code.end;
    descriptor->bytes =
        (uint8_t *)append_copy(&next, batch->cursor.start + queued->code.begin, code_size);
    descriptor->notes = stub->notes;
    descriptor->note_count = note_count;
    for (size_t i = 0; i < note_count; i++) {
        struct stub_note note = batch->notes.items[queued->notes.begin + i];
        note.offset -= (uint32_t)queued->code.begin;
        note.text = append_copy(&next, note.text, strlen(note.text));
        stub->notes[i] = note;
    }
    stub->shape = queued->shape;
    return stub;
}

/* Prints the notes from `next` up to `offset`, and returns the one after them. */
static size_t print_notes(const struct stub_descriptor *stub, size_t next, size_t offset,
                          FILE *stream) {
    for (; next < stub->note_count && stub->notes[next].offset <= offset; next++) {
        const struct stub_note *note = &stub->notes[next];
        fprintf(stream, note->kind == STUB_NOTE_LABEL ? "%s:\n" : "  ;; %s\n", note->text);
    }
    return next;
}

static size_t print_instruction(const struct stub_descriptor *stub, size_t offset,
                                stub_decoder *decoder, FILE *stream) {
    struct stub_instruction instruction = decoder(stub, offset);
    if (instruction.length == 0 || instruction.length > stub->end - stub->begin - offset)
        instruction = (struct stub_instruction){1, "(data)"};
    fprintf(stream, "  0x%" PRIxPTR "  ", stub->begin + offset);
    for (size_t i = 0; i < instruction.length; i++)
        fprintf(stream, "%02x", stub->bytes[offset + i]);
    int padding = instruction.length < LISTED_BYTES ? (int)(LISTED_BYTES - instruction.length) : 0;
    fprintf(stream, "%*s  %.*s\n", 2 * padding, "", (int)sizeof instruction.text, instruction.text);
    return instruction.length;
}

int stub_print(const struct stub_descriptor *stub, stub_decoder *decoder, FILE *stream) {
    size_t size = stub->end - stub->begin;
    fprintf(stream, "%s [0x%" PRIxPTR ", 0x%" PRIxPTR ") %zu bytes\n", stub->symbol, stub->begin,
            stub->end, size);
    if (decoder) {
        size_t note = 0;
        for (size_t offset = 0; offset < size;) {
            note = print_notes(stub, note, offset, stream);
            offset += print_instruction(stub, offset, decoder, stream);
        }
        print_notes(stub, note, size, stream);
    }
    return ferror(stream) ? -EIO : 0;
}
