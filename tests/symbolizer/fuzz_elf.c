#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "profile/formats/elf/build_id.h"
#include "profile/formats/elf/call_frames.h"
#include "profile/formats/elf/debug_info.h"
#include "profile/formats/elf/demangle.h"
#include "profile/formats/elf/elf_layout.h"
#include "profile/formats/elf/elf_symbols.h"
#include "tests/published/builders.h"
#include "tests/support/fuzz.h"

#define STRIDE 13

/* libelf 0.188 loses a buffer where a corrupt file makes it read one section twice. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void) {
    return "leak:libelf.so";
}

static void ask(struct elf_symbols *symbols, struct call_frames *frames, uint64_t address) {
    call_frames_find(frames, address, &(struct unwind_rules){0}, &(uint64_t){0});
    const char *symbol = elf_symbols_find(symbols, address);
    g_autofree char *name = symbol ? elf_symbols_demangle(symbols, symbol) : NULL;
    if (name && strlen(name) > DEMANGLED_MAX + strlen(symbol))
        abort();
}

static void ask_for_inlined(int fd, struct elf_symbols *symbols, const struct elf_layout *layout,
                            size_t size) {
    struct debug_info *info =
        debug_info_open(fd, &(struct debug_search){"/input", AT_FDCWD}, symbols, NULL);
    struct debug_frame frames[DEBUG_FRAMES_MAX];
    for (uint64_t offset = 0; info && offset < size; offset++)
        for (size_t i = debug_info_frames(info, elf_layout_address(layout, offset), frames); --i;)
            if (!frames[i - 1].function)
                abort();
    debug_info_free(info);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int fd = file_with(data, size);
    build_id_of_file(fd);
    struct elf_symbols *symbols = elf_symbols_read(fd, &(struct debug_search){"/input", AT_FDCWD});
    struct call_frames *frames = symbols ? call_frames_read_eh_frame(fd) : NULL;
    g_autoptr(ElfLayout) layout = elf_layout_read(dup(fd));
    for (uint64_t offset = 0; symbols && offset < size; offset += STRIDE)
        ask(symbols, frames, elf_layout_address(layout, offset));
    call_frames_free(frames);
    if (symbols)
        ask_for_inlined(fd, symbols, layout, size);
    elf_symbols_free(symbols);
    close(fd);
    return 0;
}
