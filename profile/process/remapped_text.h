/* To get huge pages, programs copy text into anonymous memory at the same address. The kernel
 * reports no unmapping, so that looks like generated code where an unloaded library was. The file's
 * names hold only if the file is known to be still loaded. */
#pragma once

#include "profile/process/recorded_process.h"

/* The copies that /proc/PID/maps shows, as an array of struct process_mapping that maps their files
 * there. The paths belong to `mappings`. */
GArray *remapped_text_in(pid_t pid, const GArray *mappings);

/* As recorded_process_map, but what is a copy of a file's text stays that file's. */
void remapped_text_map(struct recorded_process *process, const struct mapping *mapping);
