#include "perfmap/files/proc_maps.h"

#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH, as only the kernel writes it. */
struct process_mapping pm_proc_maps_parse(char *at) {
    struct process_mapping mapping = {.start = strtoull(at, &at, 16)};
    mapping.end = strtoull(at + 1, &at, 16);
    mapping.readable = at[1] == 'r';
    mapping.writable = at[2] == 'w';
    mapping.executable = at[3] == 'x';
    mapping.offset = strtoull(at + strlen(" rwxp"), &at, 16);
    unsigned major_number = (unsigned)strtoul(at, &at, 16);
    unsigned minor_number = (unsigned)strtoul(at + 1, &at, 16);
    mapping.device = makedev(major_number, minor_number);
    mapping.inode = strtoull(at, &at, 10);
    mapping.path = at + strspn(at, " ");
    char *suffix = strrchr(mapping.path, ' ');
    mapping.deleted = suffix && strcmp(suffix, DELETED_SUFFIX) == 0;
    if (mapping.deleted)
        *suffix = '\0';
    return mapping;
}
