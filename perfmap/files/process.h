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
/* `folder` is a process's in /proc. Programs get this by linking the CMake target perfmap_formats.
 */
struct time_offsets pm_process_time_offsets(const char *folder);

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
