/* Naming and comparing open files, for the library and for our programs. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

/* A path that leads to the file behind one of our descriptors, even after the main thread exits. */
struct descriptor_path {
    char text[40];
};

static inline struct descriptor_path descriptor_path(int fd) {
    struct descriptor_path path;
    snprintf(path.text, sizeof path.text, "/proc/thread-self/fd/%d", fd);
    return path;
}

static inline bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
