/* A line of /proc/PID/maps. Programs get it by linking the CMake target perfmap_formats. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define DELETED_SUFFIX " (deleted)"

struct process_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    dev_t device;
    uint64_t inode;
    bool readable, writable, executable;
    bool deleted;
    char *path; /* "" if anonymous; without " (deleted)" */
};

/* Takes a line without its newline, and changes it. The path points into it. */
struct process_mapping pm_proc_maps_parse(char *at);
