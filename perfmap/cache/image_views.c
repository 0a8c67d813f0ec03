/*
 * A uprobe or a breakpoint gives this process a private copy of a page, which later writes to the
 * file do not reach. Running new code there would crash, so each commit compares and repairs.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "perfmap/cache/image.h"

/* Keeps both uprobes and gdb's breakpoints, but some kernels forbid it. */
static bool write_through_proc(struct extent stale) {
    int memory = open("/proc/thread-self/mem", O_WRONLY | O_CLOEXEC);
    if (memory < 0)
        return false;
    ssize_t written =
        pwrite(memory, stale.image->writable + stale.offset, stale.size, (off_t)extent_code(stale));
    close(memory);
    return written == (ssize_t)stale.size;
}

/* The kernel puts its uprobes into the new mapping. */
static int map_again(struct image *image, size_t page) {
    int error = pm_file_check(&image->file, NULL);
    if (!error && mmap(image->code + page, image->page_size, PROT_READ | PROT_EXEC,
                       MAP_PRIVATE | MAP_FIXED, image->file.fd, (off_t)page) == MAP_FAILED)
        return -errno;
    return error;
}

int pm_image_sync_views(struct extent extent) {
    struct image *image = extent.image;
    if (!image->is_private)
        return 0;
    /* The kernel may be copying a page right now. It holds the mmap lock, for which this waits. */
    unsigned char resident;
    mincore(image->code + align_down(extent.offset, image->page_size), 1, &resident);

    int repaired = 0;
    for (size_t at = extent.offset, end = at + extent.size; at < end;) {
        size_t page = align_down(at, image->page_size);
        struct extent part = {image, at, smaller(end, page + image->page_size) - at};
        at += part.size;
        if (memcmp(extent_code(part), image->writable + part.offset, part.size) == 0)
            continue;
        int error = write_through_proc(part) ? 0 : map_again(image, page);
        if (error)
            return error;
        repaired = image_is_file(image);
    }
    return repaired;
}

/* A debugger cannot write to a shared mapping, so the executable view becomes private anonymous
 * memory. Each commit then copies its code there, as a repair would. */
int pm_image_allow_breakpoints(struct image *image) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    struct image trial = {.writable = image->writable};
    trial.code = mmap(NULL, 1, PROT_READ | PROT_EXEC, flags, -1, 0);
    if (trial.code == MAP_FAILED)
        return -errno;
    image->is_private = write_through_proc((struct extent){&trial, 0, 1});
    munmap(trial.code, 1);
    if (image->is_private && mmap(image->code, image->size, PROT_READ | PROT_EXEC,
                                  flags | MAP_FIXED, -1, 0) == MAP_FAILED)
        return -errno;
    return 0;
}
