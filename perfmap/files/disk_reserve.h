/* The space that the library and our programs leave free on a disk, for its other users. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/statvfs.h>

#define LARGEST_DISK_RESERVE ((uint64_t)128 << 20)

/* Whether the file's disk can take `size` more bytes and keep an eighth of itself free, or the
 * largest reserve if that is less. `reserve` receives that amount, and may be NULL. */
static inline bool disk_keeps_reserve(int fd, uint64_t size, uint64_t *reserve) {
    struct statvfs disk;
    bool has_size = fstatvfs(fd, &disk) == 0 && disk.f_blocks;
    uint64_t eighth = has_size ? disk.f_blocks * disk.f_frsize / 8 : UINT64_MAX;
    uint64_t wanted = eighth < LARGEST_DISK_RESERVE ? eighth : LARGEST_DISK_RESERVE;
    if (reserve)
        *reserve = wanted;
    return !has_size || disk.f_bavail * disk.f_frsize >= wanted + size + disk.f_frsize;
}
