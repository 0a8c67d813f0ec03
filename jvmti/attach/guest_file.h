/* A file that we put into the JVM's file system for the time of an attach. */
#pragma once

#include "jvmti/attach/target.h"

struct guest_file {
    int folder_fd;
    int fd;
    char *path; /* as the JVM sees it; NULL while there is no file */
};

#define SCOPED_GUEST_FILE(name) \
    __attribute__((cleanup(guest_file_remove))) struct guest_file name = {-1, -1, NULL}

/* Never opens what is already there. On failure errno has the cause. */
bool guest_file_create(struct guest_file *file, const struct target *target, const char *path);
void guest_file_remove(struct guest_file *file);

/* A path in the folder that nobody can foresee. */
char *guest_file_path(const char *folder, const char *ending);
bool is_guest_file_path(const char *path);
