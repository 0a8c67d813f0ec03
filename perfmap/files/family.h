/*
 * A process and its forked descendants share one disk limit. Each enters its files into a table in
 * shared memory, so that any of them can add up the whole and remove the files of those that have
 * ended. Nothing here waits for another process, which may be stopped or killed at any moment.
 */
#pragma once

#include "perfmap/files/log_file.h"

struct family {
    struct family_table *table; /* NULL until the first fork */
    struct member *self;        /* NULL until this process first reports */
    struct buffer old_journals; /* replaced ones that children keep on the disk */
    uint64_t old_journal_bytes;
};

struct member_files {
    pid_t pid;
    uint64_t id;
    uint32_t first_image, last_image;
    /* Other writers use these two names too, so a file that has changed since is not removed. */
    struct log_stamp {
        ino_t inode;
        uint64_t size;
    } perf_map, jitdump;
};

static inline struct log_stamp log_stamp(const struct log_file *log) {
    return (struct log_stamp){log->file.inode, log->own_bytes};
}

/* Before a fork, and in the child after it. */
void pm_family_prepare(struct family *family, uint64_t limit);
void pm_family_in_child(struct family *family);

/* Enters this process's files, and returns the bytes of the whole family. Needs a table. */
uint64_t pm_family_report(struct family *family, const char *folder,
                          const struct member_files *files, uint64_t bytes);
/* Removes the files of ended members, oldest first, until the family is well below `limit`. */
void pm_family_remove_ended(struct family *family, const char *folder, uint64_t limit);

/* A child reads its names from the journal that it inherited, and so keeps it after its
 * replacement. Call this before replacing one, and pm_family_check_journals after. */
void pm_family_watch_journal(struct family *family, const struct log_file *journal);
void pm_family_check_journals(struct family *family);

void pm_family_destroy(struct family *family);
