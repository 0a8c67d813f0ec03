/* Only the default folder is swept, so a child puts the benchmark's folder in its place. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <stubscope/journal.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/perfmap/measure.h"

enum {
    OLD_FILES = 3600
};

static double time_open(void) {
    double start = now_ns();
    struct perfmap *map = open_with(PERFMAP_SINKS_DEFAULT, PERFMAP_CACHE_UNSET);
    double taken = now_ns() - start;
    perfmap_close(map);
    return taken;
}

static double time_later_opens(void) {
    double times[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++)
        times[round] = time_open();
    return median(times);
}

static void compare_opens(void) {
    double alone = time_later_opens();
    for (int i = 0; i < OLD_FILES; i++) {
        char path[128];
        snprintf(path, sizeof path, PERFMAP_DEFAULT_DIR_FORMAT "/stubscope-%d-%016x.journal",
                 geteuid(), i + 1, i + 1);
        must(mknod(path, S_IFREG | 0600, 0) < 0 ? -errno : 0);
    }
    double sweeping = time_open();
    print_speed("open beside 3,600 files", time_later_opens(), "beside none", alone);
    print_speed("  the first in a minute", sweeping, "beside none", alone);
    unlink(perf_map_path());
}

void bench_open(void) {
    pid_t child = fork();
    if (child == 0) {
        unsetenv("STUBSCOPE_DIR");
        if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
            mount(".", "/var/tmp", NULL, MS_BIND, NULL) < 0)
            puts("open beside 3,600 files: left out, since a mount namespace needs root");
        else
            compare_opens();
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    must(status ? -ECHILD : 0);
}
