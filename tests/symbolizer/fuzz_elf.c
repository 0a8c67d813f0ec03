#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "profile/symbolizer/build_id.h"
#include "profile/symbolizer/call_frames.h"
#include "profile/symbolizer/demangle.h"
#include "profile/symbolizer/elf_symbols.h"
#include "tests/published/builders.h"
#include "tests/support/fuzz.h"

#define STRIDE 13

/* libelf 0.188 loses a buffer where a corrupt file makes it read one section twice. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void) {
    return "leak:libelf.so";
}

static void ask(struct elf_symbols *symbols, struct call_frames *frames, uint64_t offset) {
    uint64_t return_offset;
    call_frames_state(frames, elf_symbols_address(symbols, offset), &return_offset);
    const char *symbol = elf_symbols_find(symbols, offset);
    g_autofree char *name = symbol ? elf_symbols_demangle(symbols, symbol) : NULL;
    if (name && strlen(name) > DEMANGLED_MAX + strlen(symbol))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int fd = file_with(data, size);
    build_id_of_file(fd);
    struct elf_symbols *symbols = elf_symbols_read(fd, &(struct debug_search){.path = "/input"});
    struct call_frames *frames = symbols ? call_frames_read(fd) : NULL;
    for (uint64_t offset = 0; symbols && offset < size; offset += STRIDE)
        ask(symbols, frames, offset);
    call_frames_free(frames);
    elf_symbols_free(symbols);
    close(fd);
    return 0;
}
