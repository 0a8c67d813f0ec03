/* Prints what libperfmap reads from the object on its input: for each byte of each function, its
 * address in the file, and then the name, file and line of each frame, innermost first. */
#include <stdio.h>

#include "perfmap/object/functions.h"

static void print_frames(const struct perfmap_symbol *symbol, uint32_t offset) {
    const struct perfmap_details *details = symbol->details;
    struct perfmap_inline frames[256] = {{.name = symbol->name}};
    uint32_t depth = 0;
    for (size_t i = 0; i < details->inline_count; i++) {
        if (offset - details->inlines[i].offset < details->inlines[i].size) {
            frames[details->inlines[i].depth] = details->inlines[i];
            depth = (uint32_t)larger(depth, details->inlines[i].depth);
        }
    }
    for (size_t i = 0; i < details->line_count && details->lines[i].offset <= offset; i++) {
        frames[depth].line = details->lines[i].line;
        frames[depth].file = details->lines[i].file;
    }
    do
        printf("\t%s\t%s\t%u", frames[depth].name, frames[depth].file ?: "", frames[depth].line);
    while (depth--);
}

int main(void) {
    static uint8_t bytes[64 << 20];
    const uintptr_t base = (uintptr_t)1 << 40;
    struct perfmap_section text = {.name = ".text", .address = (void *)base};
    struct perfmap_object object = {.elf = bytes,
                                    .elf_size = fread(bytes, 1, sizeof bytes, stdin),
                                    .sections = &text,
                                    .section_count = bytes[offsetof(Elf64_Ehdr, e_type)] == ET_REL,
                                    .bias = base};
    struct object_functions functions;
    int error = pm_object_functions_read(&functions, &object);
    for (size_t i = 0; !error && i < functions.all.count; i++) {
        const struct perfmap_symbol *symbol = &functions.symbols[i];
        for (uint32_t offset = 0; offset < symbol->size; offset++) {
            printf("%#zx\t%s", (uintptr_t)symbol->code - base + offset,
                   symbol->details->eh_frame ? "rules" : "none");
            print_frames(symbol, offset);
            putchar('\n');
        }
    }
    pm_object_functions_free(&functions);
    return -error;
}
