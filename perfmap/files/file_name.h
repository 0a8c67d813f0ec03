/*
 * The names of our files, and of those that perf makes for them. This is their only definition.
 * It needs libc alone: programs get it by linking the CMake target perfmap_formats.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum file_kind {
    FILE_OTHER,
    FILE_JOURNAL,        /* stubscope-PID-ID.journal */
    FILE_IMAGE,          /* stubscope-PID-ID-NUMBER.elf */
    FILE_JITDUMP_FOLDER, /* stubscope-PID-ID, for our jitdump beside another writer's */
    FILE_JITDUMP,        /* jit-PID.dump */
    FILE_INJECTED,       /* jitted-PID-NUMBER.so, which perf inject writes for each function */
    FILE_PERF_MAP,       /* perf-PID.map */
    FILE_SYMFS,          /* perf-PID.symfs, a folder for perf --symfs */
};

/* What a kind's name does not hold is zero. */
struct file_name {
    enum file_kind kind;
    pid_t pid;
    uint64_t id;
    uint64_t number;
    bool is_draft; /* ".new" follows: the file is still being written */
};

struct file_name_text {
    char text[80];
};

/* Reads the last part of `path`. Anything but an exact match gives FILE_OTHER. */
struct file_name pm_file_name_parse(const char *path);
struct file_name_text pm_file_name_format(struct file_name name);

static inline bool file_kind_is_folder(enum file_kind kind) {
    return kind == FILE_JITDUMP_FOLDER || kind == FILE_SYMFS;
}
