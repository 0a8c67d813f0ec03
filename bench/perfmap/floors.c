/* The kernel's part of a call alone, with no registry and no formatting. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench/perfmap/measure.h"

enum {
    STEP = 256 << 10
};

static char zeros[STEP];

static void must_call(long result) {
    must(result < 0 ? -errno : 0);
}

static int new_file(int flags) {
    int fd = open("floor", O_RDWR | O_CREAT | O_EXCL | flags, 0600);
    must_call(fd);
    unlink("floor");
    return fd;
}

double time_bare_appends(size_t count, size_t batch, size_t record_size) {
    int fd = new_file(O_APPEND), unread;
    struct rlimit limit;
    size_t size = batch * record_size, reserved = 0;
    double start = now_ns();
    for (size_t end = 0; end < count * record_size; end += size) {
        must_call(ioctl(fd, FIONREAD, &unread));
        must_call(syscall(SYS_getrlimit, RLIMIT_FSIZE, &limit));
        for (; batch > 1 && reserved < end + size; reserved += STEP)
            fallocate(fd, FALLOC_FL_KEEP_SIZE, (off_t)reserved, STEP);
        must_call(syscall(SYS_pwrite64, fd, zeros, size, end));
    }
    double each = (now_ns() - start) / (double)count;
    close(fd);
    return each;
}

double time_bare_pages(size_t count, size_t bytes_each, enum perfmap_code_cache cache) {
    int fd = cache == PERFMAP_CACHE_IMAGE ? new_file(0) : -1;
    size_t size = count * bytes_each;
    if (fd >= 0)
        must_call(ftruncate(fd, (off_t)(size + STEP)));
    char *view = mmap(NULL, size + STEP, PROT_READ | PROT_WRITE,
                      MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);
    must_call(view == MAP_FAILED ? -1 : 0);
    double start = now_ns();
    for (size_t at = 0; at < size; at += STEP) {
        if (fd >= 0) {
            fallocate(fd, FALLOC_FL_KEEP_SIZE, (off_t)at, STEP);
            must_call(pwrite(fd, zeros, STEP, (off_t)at));
        } else {
            must_call(madvise(view + at, STEP, MADV_POPULATE_WRITE));
        }
        memset(view + at, 1, STEP);
    }
    /* Each commit to an image waits for the kernel to finish copying a probed page. */
    unsigned char resident;
    for (size_t done = 0; fd >= 0 && done < count; done += BATCH)
        must_call(mincore(view, 1, &resident));
    double each = (now_ns() - start) / (double)count;
    munmap(view, size + STEP);
    if (fd >= 0)
        close(fd);
    return each;
}
