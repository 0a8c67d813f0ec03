/* The kernel's part of a call alone, with no registry and no formatting. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "bench/perfmap/measure.h"

enum {
    STEP = 256 << 10,
    LINE_SIZE = 41,
    LOAD_SIZE = 81 /* a jitdump's record, without the code */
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

struct bare_log {
    int fd;
    off_t size, reserved;
};

static void append(struct bare_log *log, const struct iovec *parts, size_t count, size_t size,
                   struct bare_work work) {
    int unread;
    if (work.guarded)
        must_call(ioctl(log->fd, FIONREAD, &unread));
    for (; work.batch > 1 && log->reserved < log->size + (off_t)size; log->reserved += STEP)
        fallocate(log->fd, FALLOC_FL_KEEP_SIZE, log->reserved, STEP);
    must_call(count == 1 ? syscall(SYS_pwrite64, log->fd, parts->iov_base, size, log->size)
                         : syscall(SYS_pwritev, log->fd, parts, count, log->size, 0));
    log->size += (off_t)size;
}

double time_bare_appends(const struct perfmap_symbol *symbols, size_t count,
                         struct bare_work work) {
    struct bare_log map = {.fd = new_file(O_APPEND)}, dump = {.fd = new_file(O_APPEND)};
    struct iovec parts[2 * BATCH], lines = {zeros, work.batch * LINE_SIZE};
    const char *code = symbols->code;
    struct rlimit limit;
    double start = now_ns();
    for (size_t done = 0; done < count; done += work.batch) {
        if (work.guarded)
            must_call(syscall(SYS_getrlimit, RLIMIT_FSIZE, &limit));
        if (work.sinks & PERFMAP_SINK_PERFMAP)
            append(&map, &lines, 1, lines.iov_len, work);
        if (!(work.sinks & PERFMAP_SINK_JITDUMP))
            continue;
        for (size_t i = 0; i < work.batch; i++, code += CODE_STRIDE) {
            parts[2 * i] = (struct iovec){zeros, LOAD_SIZE};
            parts[2 * i + 1] = (struct iovec){(void *)code, CODE_SIZE};
        }
        append(&dump, parts, 2 * work.batch, work.batch * (LOAD_SIZE + CODE_SIZE), work);
    }
    double each = (now_ns() - start) / (double)count;
    close(map.fd);
    close(dump.fd);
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
