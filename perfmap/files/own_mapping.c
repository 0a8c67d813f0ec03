#include "perfmap/files/own_mapping.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Bare system calls are no cancellation points. The buffers fit a small signal stack. */
bool pm_own_mapping_at(uintptr_t address, struct process_mapping *mapping) {
    if (address >= mapping->start && address < mapping->end)
        return true;
    *mapping = (struct process_mapping){0};
    long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    char chunk[512], line[80];
    size_t length = 0;
    for (long size;
         mapping->end <= address && (size = syscall(SYS_read, fd, chunk, sizeof chunk)) > 0;) {
        for (long i = 0; i < size && mapping->end <= address; i++) {
            if (chunk[i] == '\n') {
                line[length] = '\0';
                *mapping = pm_proc_maps_parse(line);
                mapping->path = NULL;
                length = 0;
            } else if (length < sizeof line - 1) {
                line[length++] = chunk[i];
            }
        }
    }
    syscall(SYS_close, fd);
    return address >= mapping->start && address < mapping->end;
}
