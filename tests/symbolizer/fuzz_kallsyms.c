#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "profile/symbols/kernel_symbols.h"
#include "tests/support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const struct recording_info options = {
        .kernel_build_id.size = 1, .kernel_symbol = "_text", .kernel_symbol_address = 0x1000};
    g_autofree char *text = g_memdup2(data, size);
    FILE *file = size ? fmemopen(text, size, "r") : NULL;
    struct kernel_symbols *kernel = kernel_symbols_parse(file, true, &options);
    for (uint64_t address = 0x1000; address < 0x2000; address += 0x80) {
        enum cause cause;
        const char *name = kernel_symbols_find(kernel, address, &cause);
        if (name ? strlen(name) >= size : cause == CAUSE_NONE)
            abort();
    }
    kernel_symbols_free(kernel);
    if (file)
        fclose(file);
    return 0;
}
