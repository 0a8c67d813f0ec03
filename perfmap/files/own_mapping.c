#include "perfmap/files/own_mapping.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct own_mapping parse(char *at) {
    struct own_mapping mapping = {.start = strtoull(at, &at, 16)};
    mapping.end = strtoull(at + 1, &at, 16);
    mapping.writable = at[2] == 'w';
    mapping.executable = at[3] == 'x';
    mapping.offset = strtoull(at + strlen(" rwxp"), NULL, 16);
    return mapping;
}

/* Bare system calls are no cancellation points. The buffers fit a small signal stack. */
bool pm_own_mapping_at(uintptr_t address, struct own_mapping *mapping) {
    if (address >= mapping->start && address < mapping->end)
        return true;
    *mapping = (struct own_mapping){0};
    long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    char chunk[512], line[64] = "";
    size_t length = 0;
    for (long size;
         mapping->end <= address && (size = syscall(SYS_read, fd, chunk, sizeof chunk)) > 0;) {
        for (long i = 0; i < size && mapping->end <= address; i++) {
            if (chunk[i] == '\n') {
                *mapping = parse(line);
                length = 0;
            } else if (length < sizeof line - 1) {
                line[length++] = chunk[i];
            }
        }
    }
    syscall(SYS_close, fd);
    return address >= mapping->start && address < mapping->end;
}
