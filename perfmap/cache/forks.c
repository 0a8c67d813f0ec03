#include "perfmap/cache/forks.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "perfmap/base/buffer.h"
#include "perfmap/files/descriptor.h"

/* If the host has closed it, nothing more can be learned about the forks so far. */
static bool has_memfd(struct forks *forks) {
    if (pm_file_check(&forks->memfd, NULL) == 0)
        return true;
    forks->unwatched = larger(forks->unwatched, forks->latest);
    return false;
}

static void *map_with_lock(struct forks *forks, uint64_t sequence) {
    if (!has_memfd(forks) && pm_file_wrap(&forks->memfd, memfd_create("perfmap", MFD_CLOEXEC)) < 0)
        return NULL;
    int fd = open(descriptor_path(forks->memfd.fd).text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct flock lock = {.l_type = F_RDLCK, .l_start = (off_t)sequence, .l_len = 1};
    void *mapping = fcntl(fd, F_OFD_SETLK, &lock) < 0
                        ? MAP_FAILED
                        : mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    close(fd);
    return mapping == MAP_FAILED ? NULL : mapping;
}

void pm_forks_prepare(struct forks *forks, uint64_t sequence) {
    forks->mapping = map_with_lock(forks, sequence);
    forks->latest = sequence;
    if (!forks->mapping)
        forks->unwatched = sequence;
}

void pm_forks_in_parent(struct forks *forks) {
    if (forks->mapping)
        munmap(forks->mapping, 1);
    forks->mapping = NULL;
}

void pm_forks_in_child(struct forks *forks) {
    pm_file_close(&forks->memfd);
    *forks = (struct forks){0};
}

/* Looks for any fork in [first, end) that has a child. If the kernel cannot say, the last has. */
static bool find(struct forks *forks, uint64_t first, uint64_t end) {
    struct flock lock = {.l_type = F_WRLCK, .l_start = (off_t)first, .l_len = (off_t)(end - first)};
    if (fcntl(forks->memfd.fd, F_OFD_GETLK, &lock) < 0)
        forks->last_found = end - 1;
    else if (lock.l_type != F_UNLCK)
        forks->last_found = (uint64_t)lock.l_start;
    return lock.l_type != F_UNLCK;
}

void pm_forks_check(struct forks *forks) {
    if (forks->latest <= forks->unwatched || !has_memfd(forks))
        return;
    forks->last_found = forks->unwatched;
    while (forks->last_found < forks->latest &&
           find(forks, forks->last_found + 1, forks->latest + 1))
        continue;
    forks->latest = forks->last_found;
}

bool pm_forks_between(struct forks *forks, uint64_t loaded, uint64_t retired) {
    if (loaded <= forks->unwatched || (loaded <= forks->last_found && forks->last_found < retired))
        return true;
    return loaded <= forks->latest && find(forks, loaded, retired);
}
