#include "perfmap/cache/forks.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "perfmap/base/buffer.h"

static struct flock byte_lock(short type, uint64_t sequence) {
    return (struct flock){.l_type = type, .l_start = (off_t)sequence, .l_len = 1};
}

/* If the host has closed it, nothing more can be learned about the forks so far. */
static bool has_memfd(struct forks *forks) {
    if (pm_file_check(&forks->memfd, NULL) == 0)
        return true;
    if (forks->count)
        forks->unwatched = larger(forks->unwatched, forks->sequences[forks->count - 1]);
    forks->count = 0;
    return false;
}

void pm_forks_check(struct forks *forks) {
    if (!forks->count || !has_memfd(forks))
        return;
    size_t kept = 0;
    for (size_t i = 0; i < forks->count; i++) {
        struct flock lock = byte_lock(F_WRLCK, forks->sequences[i]);
        if (fcntl(forks->memfd.fd, F_OFD_GETLK, &lock) < 0 || lock.l_type != F_UNLCK)
            forks->sequences[kept++] = forks->sequences[i];
    }
    forks->some_ended |= kept < forks->count;
    forks->count_at_check = forks->count = kept;
}

static void *map_with_lock(struct forks *forks, uint64_t sequence) {
    if (!has_memfd(forks) && pm_file_wrap(&forks->memfd, memfd_create("perfmap", MFD_CLOEXEC)) < 0)
        return NULL;
    char path[40];
    snprintf(path, sizeof path, "/proc/thread-self/fd/%d", forks->memfd.fd);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct flock lock = byte_lock(F_RDLCK, sequence);
    void *mapping = fcntl(fd, F_OFD_SETLK, &lock) < 0
                        ? MAP_FAILED
                        : mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    close(fd);
    return mapping == MAP_FAILED ? NULL : mapping;
}

static bool has_room(struct forks *forks) {
    if (forks->count < forks->capacity)
        return true;
    size_t size = forks->capacity * sizeof(uint64_t), grown = larger(2 * size, 4096);
    uint64_t *sequences =
        size ? mremap(forks->sequences, size, grown, MREMAP_MAYMOVE)
             : mmap(NULL, grown, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (sequences == MAP_FAILED)
        return false;
    forks->sequences = sequences;
    forks->capacity = grown / sizeof(uint64_t);
    return true;
}

void pm_forks_prepare(struct forks *forks, uint64_t sequence) {
    /* Checking when the list has doubled keeps a fork's average cost constant. */
    if (forks->count > 2 * forks->count_at_check)
        pm_forks_check(forks);
    forks->mapping = has_room(forks) ? map_with_lock(forks, sequence) : NULL;
    if (!forks->mapping)
        forks->unwatched = sequence;
    else if (!pm_forks_between(forks, sequence, sequence + 1))
        forks->sequences[forks->count++] = sequence;
}

void pm_forks_in_parent(struct forks *forks) {
    if (forks->mapping)
        munmap(forks->mapping, 1);
    forks->mapping = NULL;
}

void pm_forks_in_child(struct forks *forks) {
    pm_forks_destroy(forks);
    *forks = (struct forks){.some_ended = true};
}

bool pm_forks_between(const struct forks *forks, uint64_t loaded, uint64_t retired) {
    size_t low = 0;
    for (size_t high = forks->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (forks->sequences[middle] < loaded)
            low = middle + 1;
        else
            high = middle;
    }
    return loaded <= forks->unwatched || (low < forks->count && forks->sequences[low] < retired);
}

void pm_forks_destroy(struct forks *forks) {
    pm_file_close(&forks->memfd);
    if (forks->capacity)
        munmap(forks->sequences, forks->capacity * sizeof(uint64_t));
}
