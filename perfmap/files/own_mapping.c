#include "perfmap/files/own_mapping.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From Linux 6.11, PROCMAP_QUERY gives one mapping. The text costs 0.5 µs for each one below it. */
static struct process_mapping query_mapping(long maps, uintptr_t address) {
    struct {
        uint64_t size, query_flags, address, start, end, flags, page_size, offset, inode, rest[4];
    } query = {.size = sizeof query, .address = address};
    syscall(SYS_ioctl, maps, _IOWR('f', 17, query), &query);
    return (struct process_mapping){.start = query.start,
                                    .end = query.end,
                                    .offset = query.offset,
                                    .inode = query.inode,
                                    .readable = query.flags & PROT_READ,
                                    .writable = query.flags & PROT_WRITE,
                                    .executable = query.flags & PROT_EXEC};
}

/* Bare system calls are no cancellation points. The buffers fit a small signal stack. */
bool pm_own_mapping_at(uintptr_t address, struct process_mapping *mapping) {
    if (address >= mapping->start && address < mapping->end)
        return true;
    *mapping = (struct process_mapping){0};
    long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    *mapping = query_mapping(fd, address);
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
