/* Any bytes as code without a table. */
#include <stdlib.h>
#include <unistd.h>

#include "profile/unwind/scan.h"
#include "tests/support/fuzz.h"
#include "tests/unwind/fixture.h"

#define START 0x100000
#define SIZE 1024

static char *path;

static void remove_file(void) {
    unlink(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct fixture fixture;
    static int fd;
    if (!fixture.unwinder) {
        fd = g_file_open_tmp(NULL, &path, NULL);
        atexit(remove_file);
        fixture = fixture_new();
        fixture_map(&fixture, path, START, SIZE, 0);
    }
    if (size == 0)
        return 0;
    uint8_t code[SIZE] = {0};
    memcpy(code, data + 1, MIN(size - 1, SIZE));
    if (pwrite(fd, code, SIZE, 0) != SIZE)
        abort();
    struct moment now = {process_table_find(fixture.processes, getpid(), TIME_LATEST), TIME_LATEST};
    struct row row;
    if (scan_for_row(&(struct scan_request){now, START, data[0] & 1, data[0] & 2}, &row)) {
        struct stack_copy copy = {code, 0, SIZE, 0};
        struct frame_state frame = {.registers.known = UINT32_MAX}, caller;
        row_apply(&row, &copy, &frame, &caller);
    }
    return 0;
}
