#include <stdlib.h>

#include "profile/formats/elf/jit_object.h"
#include "profile/formats/journal_detail.h"
#include "profile/formats/journal_reader.h"
#include "tests/gdb_list/placing.h"
#include "tests/support/fuzz.h"

/* libelf 0.188 loses a buffer where a corrupt file makes it read one section twice. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void) {
    return "leak:libelf.so";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size)
        return 0;
    g_autofree uint8_t *bytes = g_memdup2(data, size);
    place_sections(bytes, size);
    g_autoptr(CodeTable) functions = jit_object_read(bytes, size);
    uint64_t next = 0;
    for (const struct code_symbol *each; functions && (each = code_table_next(functions, next));) {
        next = each->span.address + each->span.size;
        struct source_frame frames[JOURNAL_FRAMES_MAX];
        journal_unwind_rules(each, &(struct unwind_rules){0});
        if (journal_frames_at(each, next - 1, frames) != 1)
            abort();
    }
    return 0;
}
