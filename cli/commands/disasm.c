#include <stdio.h>

#include "cli/ask.h"
#include "cli/output.h"
#include "daemon/items.h"
#include "profile/disassembler/disassembler.h"

/* Not OPTION_JSON, which would print the daemon's reply without disassembling it. */
static gboolean as_json;

static const GOptionEntry options[] = {
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print one JSON object for each instruction", NULL},
    OPTION_SOCKET,
    {0},
};

static json_t *notes_at(const struct stub_descriptor *stub, size_t offset,
                        enum stub_note_kind kind) {
    json_t *texts = json_array();
    for (size_t i = 0; i < stub->note_count; i++)
        if (stub->notes[i].offset == offset && stub->notes[i].kind == kind)
            json_array_append_new(texts, json_string(stub->notes[i].text));
    return texts;
}

static void print_instructions_as_json(const struct stub_descriptor *stub) {
    for (size_t offset = 0; offset < stub->end - stub->begin;) {
        struct stub_instruction instruction = disassemble(stub, offset);
        size_t length = MAX(instruction.length, 1);
        g_autoptr(GString) bytes = g_string_new(NULL);
        for (size_t i = 0; i < length; i++)
            g_string_append_printf(bytes, "%02x", stub->bytes[offset + i]);
        print_json_line(json_pack("{ss so sI ss ss? so so}", "symbol", stub->symbol, "address",
                                  json_hex(stub->begin + offset), "offset", (json_int_t)offset,
                                  "bytes", bytes->str, "text",
                                  instruction.length ? instruction.text : NULL, "labels",
                                  notes_at(stub, offset, STUB_NOTE_LABEL), "comments",
                                  notes_at(stub, offset, STUB_NOTE_COMMENT)));
        offset += length;
    }
}

static void print_listing(const json_t *item) {
    const json_t *listed = json_object_get(item, "notes");
    g_autofree struct stub_note *notes = g_new(struct stub_note, json_array_size(listed));
    for (size_t i = 0; i < json_array_size(listed); i++) {
        const json_t *note = json_array_get(listed, i);
        bool is_label = g_str_equal(item_text(note, "kind"), "label");
        notes[i] = (struct stub_note){(uint32_t)item_number(note, "offset"),
                                      is_label ? STUB_NOTE_LABEL : STUB_NOTE_COMMENT,
                                      item_text(note, "text")};
    }
    gsize size;
    g_autofree guchar *bytes = g_base64_decode(item_text(item, "bytes"), &size);
    uintptr_t begin = g_ascii_strtoull(item_text(item, "address"), NULL, 16);
    const struct stub_descriptor stub = {
        .symbol = item_text(item, "symbol"),
        .begin = begin,
        .end = begin + size,
        .bytes = bytes,
        .notes = notes,
        .note_count = json_array_size(listed),
    };
    if (as_json)
        print_instructions_as_json(&stub);
    else
        stub_print(&stub, disassemble, stdout);
}

static enum exit_status run(G_GNUC_UNUSED int count, char **operands) {
    return relay(json_pack("{ss so}", "command", "disasm", "symbol", json_text(operands[0])),
                 print_listing);
}

const struct command command_disasm = {
    .name = "disasm",
    .operands = "SYMBOL",
    .summary = "Disassemble one of the daemon's stubs, with its labels and comments",
    .min_operands = 1,
    .max_operands = 1,
    .options = options,
    .run = run,
};
