/* A temporary file in the JVM's file system. */
#pragma once

#include "jvmti/attach/target.h"

struct temp_file {
    int folder_fd;
    int fd;
    char *path; /* as the JVM sees it; NULL while there is no file */
};

#define SCOPED_TEMP_FILE(name) \
    __attribute__((cleanup(temp_file_remove))) struct temp_file name = {-1, -1, NULL}

/* Fails if the file exists. On failure errno has the cause. */
bool temp_file_create(struct temp_file *file, const struct target *target, const char *path);
/* The same for a socket, which does not block. */
bool temp_file_listen(struct temp_file *file, const struct target *target, const char *path);
void temp_file_remove(struct temp_file *file);

/* A random path in the folder. */
char *temp_file_path(const char *folder, const char *ending);
bool is_temp_file_path(const char *path);
