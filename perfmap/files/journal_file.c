#include "perfmap/files/journal_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "perfmap/base/clock.h"
#include "perfmap/base/vector.h"

enum {
    LARGEST_STEP = 256 << 10,
    BURST_NS = 100 * 1000,
    /* Always free, so that the journal can end on a full disk. */
    LAST_ROOM = sizeof(struct perfmap_journal_end) + sizeof(uint64_t)
};

/* The size and the type that begin the room: a record that the file is too short for. */
static const struct perfmap_journal_record unwritten = {.size = PERFMAP_JOURNAL_RECORD_MAX};

static void store_last(void *place, const void *word) {
    uint64_t value;
    memcpy(&value, word, sizeof value);
    atomic_store_explicit((_Atomic uint64_t *)place, value, memory_order_release);
}

static uint8_t *room(const struct journal_file *file) {
    return file->window + (file->used - file->window_start);
}

/* Whenever the process is killed, the file holds whole records and then the room. */
static void put(struct journal_file *file, const struct perfmap_journal_record *record) {
    uint8_t *place = room(file);
    memcpy(place + sizeof(uint64_t), &record->sequence, record->size - sizeof(uint64_t));
    memcpy(place + record->size, &unwritten, sizeof(uint64_t));
    store_last(place, record);
    file->used += record->size;
}

static void *map_part(const struct journal_file *file, uint64_t start, uint64_t end, int sharing) {
    void *part =
        mmap(NULL, end - start, PROT_READ | PROT_WRITE, sharing, file->log.file.fd, (off_t)start);
    return part == MAP_FAILED ? NULL : part;
}

static void unmap_window(const struct journal_file *file) {
    if (file->window)
        munmap(file->window, file->window_end - file->window_start);
}

/* Steps are aligned powers of two, which the page cache can hold in one piece each. */
static int make_room(struct journal_file *file, uint64_t least_end) {
    struct log_file *log = &file->log;
    uint64_t page = (uint64_t)getpagesize(), step = LARGEST_STEP;
    while (step > larger(page, pm_log_reserve(log)))
        step /= 2;
    uint64_t start = align_down(file->used, page);
    uint64_t end = align_up(least_end, step);
    int error = pm_log_check(log) ?: pm_log_grow(log, end);
    if (error)
        return error;
    uint8_t *window = map_part(file, start, end, MAP_SHARED);
    if (!window)
        return -errno;
    unmap_window(file);
    file->window = window;
    file->window_start = start;
    file->window_end = file->writable_end = end;
    return 0;
}

/* A store raises SIGBUS if the file was truncated, or if the page was written out and now needs
 * space that is not there, as after a reflink. So the kernel stores first, and gets an
 * error instead. This ors the word with 0; MADV_POPULATE_WRITE would need Linux 5.14. */
static bool is_writable(void *word) {
    return syscall(SYS_futex, word, FUTEX_WAKE_OP_PRIVATE, 0, 0, word,
                   FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_EQ, 0)) >= 0 ||
           errno != EFAULT;
}

static int why_unwritable(struct journal_file *file) {
    return pm_log_check(&file->log) ?: -ENOSPC;
}

/* Makes the room safe to store into, up to `end`. */
static int fault_in(struct journal_file *file, uint64_t end) {
    uint64_t page = (uint64_t)getpagesize();
    file->writable_end = larger(file->writable_end, align_down(file->used, page));
    for (; file->writable_end < end; file->writable_end += page)
        if (!is_writable(file->window + (file->writable_end - file->window_start)))
            return why_unwritable(file);
    return 0;
}

/* Room that has just been written needs no fault, so a long burst takes none. */
static int prepare(struct journal_file *file, size_t size) {
    uint64_t end = file->used + size + LAST_ROOM;
    int error = fault_in(file, smaller(end, file->window_end));
    return error || end <= file->window_end ? error : make_room(file, end);
}

/* FUSE and network file systems pass stores on late, and some then append them to the file. On
 * btrfs, also under an overlay, a store needs new space whenever its page has been written out. */
static bool takes_stores(const struct journal_file *file) {
    static const uint32_t types[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
                                     TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC};
    struct statfs disk = {0};
    fstatfs(file->log.file.fd, &disk);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if ((uint32_t)disk.f_type == types[i])
            return !pm_file_disable_copy_on_write(&file->log.file);
    return false;
}

int pm_journal_file_begin(struct journal_file *file, const struct perfmap_journal_header *header) {
    pm_file_mark_used(&file->log.file);
    file->header = takes_stores(file) ? map_part(file, 0, sizeof *header, MAP_SHARED) : NULL;
    if (!file->header) {
        /* Readers still find it by a mapping. */
        file->header = map_part(file, 0, sizeof *header, MAP_PRIVATE);
        struct iovec part = {(void *)header, sizeof *header};
        return file->header ? pm_log_append_parts(&file->log, &part, 1, header->snapshot_ns)
                            : -errno;
    }
    int error = prepare(file, sizeof *header);
    if (error)
        return error;
    *file->header = *header;
    file->header->size = file->used = sizeof *header;
    memcpy(room(file), &unwritten, sizeof(uint64_t));
    return 0;
}

/* perf hears only of executable mappings, and samply complains if it can open one that is no
 * program. So the marker is an empty draft that goes at once, though not before the mapping, for
 * which NFS would rename it. A noexec mount takes none. */
int pm_journal_file_announce(struct journal_file *file) {
    struct owned_file empty = {0};
    int error = pm_file_draft(&empty, file->log.file.path, O_RDONLY);
    if (error)
        return error;
    void *marker = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, empty.fd, 0);
    file->log.marker = marker == MAP_FAILED ? NULL : marker;
    unlink(empty.path);
    pm_file_close(&empty);
    return 0;
}

/* Pages are taken to stay writable only during a burst of calls. Stores do not keep the file's
 * time, by which it is cleaned up. */
static int check(struct journal_file *file, uint64_t now_ns) {
    bool in_burst = now_ns - file->appended_ns < BURST_NS;
    bool is_due = log_check_is_due(&file->log, now_ns);
    file->appended_ns = now_ns;
    if (in_burst && !is_due)
        return 0;
    file->writable_end = 0;
    if (is_due) {
        file->log.checked_ns = now_ns;
        int error = pm_log_check(&file->log);
        if (error)
            return error;
        futimens(file->log.file.fd, NULL);
    }
    return is_writable(file->header) ? 0 : why_unwritable(file);
}

int pm_journal_file_append(struct journal_file *file, const struct buffer *records,
                           uint64_t now_ns) {
    if (!file->window)
        return pm_log_append(&file->log, records, now_ns);
    int error = records->failed ? -ENOMEM : check(file, now_ns);
    for (size_t at = 0; at < records->size && !error;) {
        const struct perfmap_journal_record *record = (const void *)(records->bytes + at);
        at += record->size;
        if (file->used + record->size + LAST_ROOM > file->writable_end)
            error = prepare(file, record->size);
        if (!error)
            put(file, record);
    }
    if (!error)
        store_last(&file->header->size, &file->used);
    return error;
}

void pm_journal_file_end(struct journal_file *file, enum perfmap_journal_end_reason reason) {
    struct perfmap_journal_end end = {
        {sizeof end, PERFMAP_JOURNAL_END, 0, monotonic_ns()}, reason, 0};
    struct stat status;
    if (pm_file_check(&file->log.file, &status) < 0 || (uint64_t)status.st_size < file->log.size)
        return;
    file->writable_end = 0;
    if (!file->window) {
        pm_file_write_all(&file->log.file, &end, sizeof end, AT_THE_END);
    } else if (is_writable(file->header) && fault_in(file, file->used + LAST_ROOM) == 0) {
        put(file, &end.record);
        store_last(&file->header->size, &file->used);
        (void)!ftruncate(file->log.file.fd, (off_t)file->used);
    }
}

void pm_journal_file_mark_stopped(struct journal_file *file) {
    uint32_t flags = PERFMAP_JOURNAL_STOPPED;
    if (file->window && is_writable(file->header))
        file->header->flags = flags;
    else if (!file->window && pm_file_check(&file->log.file, NULL) == 0)
        pm_log_overwrite(&file->log, &flags, sizeof flags,
                         offsetof(struct perfmap_journal_header, flags));
}

void pm_journal_file_unmap(struct journal_file *file) {
    unmap_window(file);
    if (file->header)
        munmap(file->header, sizeof *file->header);
    *file = (struct journal_file){.log = file->log};
}
