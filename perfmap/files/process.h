/* Facts about this process. Those from /proc are zero or false where it is not mounted. */
#pragma once

#include <stdbool.h>
#include <stubscope/journal.h>
#include <sys/stat.h>

/* What a time namespace adds to the initial one's clocks. Zero unless `known`. */
struct time_offsets {
    bool known;
    int64_t monotonic_ns;
    int64_t boottime_ns;
};

/* Numbered as in proc(5). */
enum stat_field {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_START_TIME = 22,
    STAT_VIRTUAL_SIZE = 23,
    STAT_START_CODE = 26,
    STAT_START_STACK = 28,
};

/* Programs get these three by linking the CMake target perfmap_formats. `folder` is a process's in
 * /proc. A namespace is its inode number, or 0 with errno. A field is NULL if the line lacks it. */
struct time_offsets pm_process_time_offsets(const char *folder);
uint64_t pm_process_namespace(const char *folder, const char *kind);
const char *pm_stat_field(const char *line, enum stat_field wanted);

uint64_t pm_process_random_id(void);
/* Fills in the members that say whose journal it is. */
void pm_process_describe(struct perfmap_journal_header *header);
bool pm_process_started_after(struct timespec written);
bool pm_process_maps_as_code(const char *path);

enum other_writer {
    WRITER_NONE,
    WRITER_APPENDS,
    WRITER_OVERWRITES,
};
/* Looks for other descriptors that write to the same file as `own`, and gives the worst kind. */
enum other_writer pm_process_other_writer(int own);
