#include "perfmap/files/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <unistd.h>

#include "perfmap/base/clock.h"
#include "perfmap/base/machine.h"
#include "perfmap/files/descriptor.h"
#include "perfmap/files/proc_maps.h"

#define INITIAL_TIME_NAMESPACE 0xeffffffa /* the kernel fixes this inode number */

uint64_t pm_process_random_id(void) {
    uint64_t id;
    if (getrandom(&id, sizeof id, GRND_NONBLOCK) != sizeof id)
        id = clock_ns(CLOCK_REALTIME) ^ (uint64_t)getpid() << 40;
    return id ? id : 1;
}

/* Leaves as much as fits, without a last newline. */
static void read_line(const char *path, char *line, size_t size) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, line, size - 1);
    if (fd >= 0)
        close(fd);
    if (length > 0 && line[length - 1] == '\n')
        length--;
    line[length < 0 ? 0 : length] = '\0';
}

/* "PID (NAME) STATE PARENT ...", where the name may hold anything, parentheses too. */
const char *pm_stat_field(const char *line, enum stat_field wanted) {
    const char *at = strrchr(line, ')');
    for (enum stat_field field = STAT_STATE; at && field <= wanted; field++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : NULL;
}

static uint64_t start_ticks(void) {
    char line[1024];
    read_line("/proc/self/stat", line, sizeof line);
    return strtoull(pm_stat_field(line, STAT_START_TIME) ?: "", NULL, 10);
}

/* AT_RANDOM differs for each exec. It seeds the stack canary, so only a hash of it is stored. */
static uint32_t exec_id(void) {
    const uint8_t *random = (const uint8_t *)getauxval(AT_RANDOM);
    uint64_t digest = 0;
    for (size_t i = 0; random && i < 16; i++)
        digest = (digest ^ digest >> 29 ^ random[i]) * 0x9e3779b97f4a7c15;
    return (uint32_t)(digest >> 32);
}

uint64_t pm_process_namespace(const char *folder, const char *kind) {
    char path[64];
    snprintf(path, sizeof path, "%s/ns/%s", folder, kind);
    struct stat status;
    return stat(path, &status) == 0 ? status.st_ino : 0;
}

/* A line is "CLOCK SECONDS NANOSECONDS". */
static int64_t offset_in(char *line) {
    char *at = line + strcspn(line, " ");
    int64_t seconds = strtoll(at, &at, 10);
    return seconds * NS_PER_SECOND + strtoll(at, NULL, 10);
}

struct time_offsets pm_process_time_offsets(const char *folder) {
    uint64_t own = pm_process_namespace(folder, "time");
    if (!own) /* An older kernel has no time namespaces, but has the others. */
        return (struct time_offsets){.known =
                                         errno == ENOENT && pm_process_namespace(folder, "mnt")};
    if (own == INITIAL_TIME_NAMESPACE)
        return (struct time_offsets){.known = true};
    /* The file describes the namespace of future children, which unshare makes another. */
    char path[64], text[128];
    snprintf(path, sizeof path, "%s/timens_offsets", folder);
    read_line(path, text, sizeof text);
    char *second = strchr(text, '\n');
    if (!second || own != pm_process_namespace(folder, "time_for_children"))
        return (struct time_offsets){0};
    return (struct time_offsets){true, offset_in(text), offset_in(second)};
}

void pm_process_describe(struct perfmap_journal_header *header) {
    struct time_offsets offsets = pm_process_time_offsets("/proc/self");
    header->has_offsets = offsets.known;
    header->monotonic_offset_ns = offsets.monotonic_ns;
    header->boottime_offset_ns = offsets.boottime_ns;
    header->pid = (uint32_t)getpid();
    header->exec_id = exec_id();
    header->pid_namespace = pm_process_namespace("/proc/self", "pid");
    header->start_ticks = start_ticks();
    header->machine = ELF_MACHINE;
    read_line("/proc/sys/kernel/random/boot_id", header->boot_id, sizeof header->boot_id);
    read_line("/proc/self/comm", header->command, sizeof header->command);
}

bool pm_process_started_after(struct timespec written) {
    uint64_t ticks = start_ticks();
    uint64_t started_ns = clock_ns(CLOCK_REALTIME);
    started_ns -= (uint64_t)clock_age_ns(ticks);
    /* Files are stamped by the coarse clock, which lags. */
    struct timespec lag = {0};
    clock_getres(CLOCK_REALTIME_COARSE, &lag);
    return ticks && timespec_ns(written) + timespec_ns(lag) < started_ns;
}

bool pm_process_maps_as_code(const char *path) {
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return false;
    char *line = NULL;
    size_t capacity = 0;
    bool found = false;
    for (ssize_t length;
         !found && (length = getline(&line, &capacity, maps)) > 0 && line[length - 1] == '\n';) {
        line[length - 1] = '\0';
        struct process_mapping mapping = pm_proc_maps_parse(line);
        found = mapping.executable && !mapping.deleted && strcmp(mapping.path, path) == 0;
    }
    free(line);
    fclose(maps);
    return found;
}

enum other_writer pm_process_other_writer(int own) {
    struct stat ours, theirs;
    DIR *descriptors = fstat(own, &ours) == 0 ? opendir("/proc/self/fd") : NULL;
    if (!descriptors)
        return WRITER_NONE;
    enum other_writer worst = WRITER_NONE;
    for (const struct dirent *entry;
         worst != WRITER_OVERWRITES && (entry = readdir(descriptors));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd == own || fstat(fd, &theirs) < 0 || !same_file(&theirs, &ours))
            continue;
        int flags = fcntl(fd, F_GETFL);
        /* Another copy of this library stops appending for a moment to void a line. */
        if ((flags & O_ACCMODE) != O_RDONLY)
            worst = flags & (O_APPEND | O_NONBLOCK) ? WRITER_APPENDS : WRITER_OVERWRITES;
    }
    closedir(descriptors);
    return worst;
}
