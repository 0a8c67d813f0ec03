/* Commits stubs and calls each at once, while a child keeps attaching and detaching uprobes. */
#include <errno.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/perfmap/guest/guest.h"

enum {
    STUBS = 200000,
    ROUNDS = 100,
    CALLS = 5,
    RACING_STUBS = 40
};

static int attach(const struct perfmap_probe_point *point) {
    char type[16] = "";
    FILE *file = fopen("/sys/bus/event_source/devices/uprobe/type", "r");
    must(file && fgets(type, sizeof type, file) ? 0 : -ENOTSUP);
    fclose(file);
    struct perf_event_attr event = {.size = sizeof event,
                                    .type = (uint32_t)strtoul(type, NULL, 10),
                                    .uprobe_path = (uintptr_t)point->image,
                                    .probe_offset = point->offset};
    int fd = (int)syscall(SYS_perf_event_open, &event, getppid(), -1, -1, 0);
    must(fd < 0 ? -errno : 0);
    return fd;
}

static void send_all(int channel, const void *bytes, size_t size) {
    must(write(channel, bytes, size) == (ssize_t)size ? 0 : -EPIPE);
}

static void receive(int channel, void *bytes, size_t size) {
    must(read(channel, bytes, size) == (ssize_t)size ? 0 : -EPIPE);
}

static void *detach(void *probe) {
    close((int)(intptr_t)probe);
    return NULL;
}

/* Detaching is slow, so it goes on beside the next rounds. */
static void serve_probes(int channel) {
    struct perfmap_probe_point point;
    while (read(channel, &point, sizeof point) == sizeof point) {
        int probe = attach(&point);
        uint64_t count = 0;
        send_all(channel, &count, sizeof count);
        receive(channel, &count, sizeof count);
        receive(probe, &count, sizeof count);
        send_all(channel, &count, sizeof count);
        pthread_t thread;
        must(-pthread_create(&thread, NULL, detach, (void *)(intptr_t)probe));
        pthread_detach(thread);
    }
}

static uint32_t committed, stale;

static void *commit_and_call(void) {
    char name[32];
    snprintf(name, sizeof name, "Storm::stub_%u", ++committed);
    void *entry = install_constant(map, name, committed);
    stale += call_constant(entry) != committed;
    return entry;
}

/* Commits race with the attach, and more follow on the page that it has copied. */
static bool probe_counts_right(int channel) {
    struct perfmap_probe_point point;
    const void *probed = commit_and_call();
    must(perfmap_probe_point(map, probed, &point));
    send_all(channel, &point, sizeof point);
    for (int i = 0; i < RACING_STUBS && !poll(&(struct pollfd){channel, POLLIN, 0}, 1, 0); i++)
        commit_and_call();
    uint64_t count;
    receive(channel, &count, sizeof count);
    for (int i = 0; i < CALLS; i++) {
        commit_and_call();
        call_constant(probed);
    }
    send_all(channel, &count, sizeof count);
    receive(channel, &count, sizeof count);
    return count == CALLS;
}

void run_storm(void) {
    int channel[2];
    must(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, channel));
    if (fork() == 0) {
        close(channel[0]);
        serve_probes(channel[1]);
        _exit(0);
    }
    close(channel[1]);
    print_probe_point(commit_and_call());
    unsigned lost = 0;
    for (uint32_t round = 1; round <= ROUNDS; round++) {
        lost += !probe_counts_right(channel[0]);
        while (committed < round * (STUBS / ROUNDS))
            commit_and_call();
    }
    close(channel[0]);
    wait(NULL);
    struct perfmap_stats stats = {.size = sizeof stats};
    must(perfmap_get_stats(map, &stats));
    printf("{\"stubs\": %u, \"stale\": %u, \"lost\": %u, \"repairs\": %lu}\n", committed, stale,
           lost, stats.repairs);
}
