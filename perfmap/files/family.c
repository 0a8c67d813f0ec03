#include "perfmap/files/family.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "perfmap/files/leftover.h"

enum {
    CAPACITY_MIN = 4096,
    CAPACITY_MAX = 1 << 18,
    IMAGES_MAX = 1 << 20,
    /* Each of the three logs ends in a block that is partly empty. */
    ROUNDING_BYTES = 3 * 4096
};

struct member {
    _Atomic pid_t pid; /* 0: free */
    uid_t user;
    _Atomic uint64_t bytes;
    struct member_files files;
};

/* A circular buffer, so that the oldest members come first. */
struct family_table {
    _Atomic uint64_t bytes;
    _Atomic uint64_t joined;
    size_t capacity;
    struct member members[];
};

struct old_journal {
    struct owned_file file;
    uint64_t bytes;
};

static size_t table_size(size_t capacity) {
    return sizeof(struct family_table) + capacity * sizeof(struct member);
}

static void leave(struct family *family) {
    if (family->table)
        munmap(family->table, table_size(family->table->capacity));
    family->table = NULL;
}

static void set_bytes(struct family_table *table, struct member *member, uint64_t bytes) {
    table->bytes += bytes - atomic_exchange(&member->bytes, bytes);
}

/* Returns the bytes that stay because a process uses them. `stamp` may be NULL. */
static uint64_t remove_file(const char *folder, struct file_name name,
                            const struct log_stamp *stamp) {
    char path[PATH_MAX];
    struct leftover file;
    snprintf(path, sizeof path, "%s/%s", folder, pm_file_name_format(name).text);
    if (!pm_leftover_find(AT_FDCWD, path, &file) ||
        (stamp &&
         (file.status.st_ino != stamp->inode || (uint64_t)file.status.st_size != stamp->size)))
        return 0;
    if (!leftover_can_go(&file, INT64_MAX))
        return leftover_bytes(&file);
    unlink(path);
    return 0;
}

static uint64_t remove_files(const char *folder, struct member_files files) {
    struct file_name name = {.kind = FILE_JITDUMP_FOLDER, .pid = files.pid, .id = files.id};
    char subfolder[PATH_MAX];
    snprintf(subfolder, sizeof subfolder, "%s/%s", folder, pm_file_name_format(name).text);
    name.kind = FILE_JITDUMP;
    uint64_t kept =
        remove_file(folder, name, &files.jitdump) + remove_file(subfolder, name, &files.jitdump);
    rmdir(subfolder);
    name.kind = FILE_JOURNAL;
    kept += remove_file(folder, name, NULL);
    name.kind = FILE_IMAGE;
    uint64_t last = smaller(files.last_image, (uint64_t)files.first_image + IMAGES_MAX);
    for (name.number = files.first_image; name.number <= last; name.number++)
        kept += remove_file(folder, name, NULL);
    /* perf reads this map for the code that a descendant has inherited, too. */
    name.kind = FILE_PERF_MAP;
    return kept + (kept ? files.perf_map.size : remove_file("/tmp", name, &files.perf_map));
}

static bool has_ended(pid_t pid) {
    return pid > 0 && kill(pid, 0) < 0 && errno == ESRCH;
}

/* Two processes may do this at once, and the first may have given the entry to a new member. */
static void remove_if_ended(struct family_table *table, struct member *member, const char *folder) {
    pid_t pid = member->pid;
    if (!has_ended(pid) || member->user != geteuid())
        return;
    struct member_files files = member->files;
    atomic_thread_fence(memory_order_acquire);
    if (member->pid != pid)
        return;
    uint64_t kept = remove_files(folder, files);
    set_bytes(table, member, kept);
    if (!kept)
        atomic_compare_exchange_strong(&member->pid, &pid, 0);
}

static uint64_t running_bytes(const struct family_table *table) {
    uint64_t bytes = 0;
    for (size_t i = 0, used = smaller(table->joined, table->capacity); i < used; i++)
        bytes += has_ended(table->members[i].pid) ? 0 : table->members[i].bytes;
    return bytes;
}

/* If the running members alone pass the limit, no removal can meet it. The latest to end then
 * keep their names, which a recording may need. */
void pm_family_remove_ended(struct family *family, const char *folder, uint64_t limit) {
    struct family_table *table = family->table;
    uint64_t running = running_bytes(table), end = table->joined;
    uint64_t goal = running > limit ? running + limit / 4 : limit / 4 * 3;
    for (uint64_t i = end - smaller(end, table->capacity); i < end && table->bytes > goal; i++)
        remove_if_ended(table, &table->members[i % table->capacity], folder);
}

static struct member *join(struct family_table *table, const char *folder, pid_t pid) {
    for (size_t i = 0; i < table->capacity; i++) {
        struct member *member = &table->members[table->joined++ % table->capacity];
        remove_if_ended(table, member, folder);
        if (atomic_compare_exchange_strong(&member->pid, &(pid_t){0}, pid)) {
            member->user = geteuid();
            return member;
        }
    }
    return NULL;
}

uint64_t pm_family_report(struct family *family, const char *folder,
                          const struct member_files *files, uint64_t bytes) {
    if (!family->self && !(family->self = join(family->table, folder, files->pid))) {
        /* The table is full of running processes, so this one gets a limit of its own. */
        leave(family);
        return bytes;
    }
    family->self->files = *files;
    set_bytes(family->table, family->self, bytes + ROUNDING_BYTES);
    return family->table->bytes;
}

/* Sized so that the members reach the limit before they fill the table. */
void pm_family_prepare(struct family *family, uint64_t limit) {
    if (family->table)
        return;
    size_t capacity = smaller(larger(limit / ROUNDING_BYTES, CAPACITY_MIN), CAPACITY_MAX);
    struct family_table *table =
        mmap(NULL, table_size(capacity), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (table == MAP_FAILED)
        return;
    table->capacity = capacity;
    family->table = table;
}

void pm_family_watch_journal(struct family *family, const struct log_file *journal) {
    struct old_journal old = {.bytes = log_disk_bytes(journal)};
    if (family->table && journal->file.path && buffer_room(&family->old_journals, sizeof old) &&
        pm_file_open(&old.file, journal->file.path, O_RDONLY, 0, NULL) == 0)
        buffer_add(&family->old_journals, &old, sizeof old);
}

void pm_family_check_journals(struct family *family) {
    size_t kept = 0;
    family->old_journal_bytes = 0;
    BUFFER_EACH (struct old_journal, old, &family->old_journals) {
        struct stat status;
        if (pm_file_check(&old->file, &status) == 0 && status.st_nlink == 0 &&
            flock(old->file.fd, LOCK_EX | LOCK_NB) < 0) {
            family->old_journal_bytes += old->bytes;
            ((struct old_journal *)family->old_journals.bytes)[kept++] = *old;
        } else {
            pm_file_close(&old->file);
        }
    }
    family->old_journals.size = kept * sizeof(struct old_journal);
}

void pm_family_in_child(struct family *family) {
    /* The parent is in another pid namespace, so neither could tell whether the other runs. */
    if (getppid() == 0)
        leave(family);
    family->self = NULL;
    family->old_journal_bytes = 0;
    BUFFER_EACH (struct old_journal, old, &family->old_journals)
        pm_file_close_fd(&old->file);
}

void pm_family_destroy(struct family *family) {
    BUFFER_EACH (struct old_journal, old, &family->old_journals)
        pm_file_close(&old->file);
    pm_buffer_free(&family->old_journals);
    leave(family);
}
