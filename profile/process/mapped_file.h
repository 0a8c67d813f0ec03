/* An ELF file that a recorded process mapped, and the ways to open that very file again. */
#pragma once

#include <sys/stat.h>

#include "profile/model/cause.h"
#include "profile/process/recording_info.h"
#include "profile/sampling/events.h"

struct mapped_file {
    char *path;
    bool is_image; /* so it grows, under a name that is never used again; others must not change */
    pid_t pid;
    int root;
    uint64_t inode;
    struct build_id build_id;
    int64_t mapped_by; /* microseconds since 1970 */
    int64_t replaced;  /* likewise: when a saved recording's file gave way to another; or 0 */
    int held;          /* a descriptor that outlasts the file's deletion, or -1 */
    struct timespec held_mtime;
};

/* In a live recording, takes hold of the file. */
void mapped_file_init(struct mapped_file *file, const struct recording_clock *clock,
                      const struct task_event *event, int root);
void mapped_file_clear(struct mapped_file *file);

/* Whether a mapping of the same path and inode at this time may be of other contents. */
bool mapped_file_superseded(const struct mapped_file *file, const struct recording_clock *clock,
                            uint64_t time);

/* A descriptor for the caller to close, or -1 with the cause. */
int mapped_file_open(const struct mapped_file *file, enum cause *cause);
