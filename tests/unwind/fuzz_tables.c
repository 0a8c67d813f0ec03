/* Any bytes as a file with unwind tables. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "profile/formats/elf/call_frames.h"
#include "profile/unwind/cfi.h"
#include "tests/support/fuzz.h"

/* The seed's code lies below this. */
#define CODE_END 0x800
#define STRIDE 16

/* libelf 0.188 loses a buffer where a corrupt file makes it read one section twice. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void) {
    return "leak:libelf.so";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int fd = memfd_create("tables", MFD_CLOEXEC);
    if (write(fd, data, size) != (ssize_t)size)
        abort();
    struct call_frames *frames =
        call_frames_read_eh_frame(fd)
            ?: call_frames_read_debug_frame(fd, &(struct debug_search){"/nowhere/file", -1});
    close(fd);
    for (uint64_t address = 0, offset; frames && address < CODE_END; address += STRIDE) {
        struct unwind_rules rules;
        struct row row;
        if (call_frames_find(frames, address, &rules, &offset))
            cfi_row_at(&rules, offset, &row);
    }
    call_frames_free(frames);
    return 0;
}
