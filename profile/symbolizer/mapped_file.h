/* A file that a recorded process mapped, and the ways to open that very file again. */
#pragma once

#include <sys/stat.h>

#include "profile/symbolizer/session.h"

enum file_role {
    FILE_BINARY,  /* must be unchanged */
    FILE_IMAGE,   /* grows, under a name that is never used again */
    FILE_JOURNAL, /* the same, but a successor may take its name */
    FILE_JITDUMP,
};

struct mapped_file {
    const char *path;
    enum file_role role;
    pid_t pid;
    int root;
    uint64_t inode;
    struct build_id build_id;
    int64_t mapped_by; /* microseconds since 1970 */
    int64_t replaced;  /* likewise: when a saved recording's file gave way to another; or 0 */
    int held;          /* the keeper's descriptor, or -1 */
    struct timespec held_mtime;
};

/* The role of a mapped path, and for g_free the path that the file has once it is complete. */
char *mapped_file_classify(const char *path, enum file_role *role);

/* In a live recording, takes hold of the file. */
void mapped_file_init(struct mapped_file *file, struct session *session,
                      const struct mapping_event *event, enum file_role role, int root);

/* Whether a mapping of the same path and inode at this time is of other contents. */
bool mapped_file_superseded(const struct mapped_file *file, const struct session *session,
                            uint64_t time);

/* A descriptor for the caller to close, or -1 with the reason in *doubt. */
int mapped_file_open(const struct mapped_file *file, const struct session *session,
                     enum doubt *doubt);
