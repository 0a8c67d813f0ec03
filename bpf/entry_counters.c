#include "bpf/entry_counters.h"

#include <bpf/bpf.h>
#include <entry_counts.skel.h>
#include <errno.h>
#include <glib.h>
#include <unistd.h>

#include "base/proc_files.h"
#include "bpf/libbpf_log.h"
#include "bpf/multi_uprobe.h"

/* Closing a link waits for an RCU grace period. Threads that wait together share one. */
#define CLOSING_THREADS 64
#define KERNEL_ENOTSUPP 524

struct entry_counters {
    struct entry_counts_bpf *skeleton;
    pid_t pid;
    bool multi;
    int processors;
    uint64_t attached;
    GThreadPool *closers;
};

/* A multi-uprobe link where the kernel has them, and otherwise a single one. */
struct link {
    int multi_fd;
    struct bpf_link *single;
};

struct probe_group {
    size_t members;
    struct link *entries;
    struct link *returns; /* NULL without timed members */
};

static void close_link(gpointer data, G_GNUC_UNUSED gpointer unused) {
    struct link *link = data;
    if (link->single)
        bpf_link__destroy(link->single);
    else
        close(link->multi_fd);
    g_free(link);
}

struct entry_counters *entry_counters_load(pid_t pid) {
    silence_libbpf();
    struct entry_counts_bpf *skeleton = entry_counts_bpf__open();
    if (!skeleton)
        return NULL;
    bool multi = multi_uprobes_work();
    if (multi) {
        bpf_program__set_expected_attach_type(skeleton->progs.enter, MULTI_UPROBE_ATTACH_TYPE);
        bpf_program__set_expected_attach_type(skeleton->progs.leave, MULTI_UPROBE_ATTACH_TYPE);
    }
    int processors = libbpf_num_possible_cpus();
    int result = processors < 0 ? processors : entry_counts_bpf__load(skeleton);
    if (result < 0) {
        entry_counts_bpf__destroy(skeleton);
        errno = -result;
        return NULL;
    }
    struct entry_counters *counters = g_new(struct entry_counters, 1);
    *counters = (struct entry_counters){
        .skeleton = skeleton,
        .pid = pid,
        .multi = multi,
        .processors = processors,
        .closers = g_thread_pool_new(close_link, NULL, CLOSING_THREADS, FALSE, NULL),
    };
    return counters;
}

void entry_counters_unload(struct entry_counters *counters) {
    g_thread_pool_free(counters->closers, FALSE, TRUE);
    entry_counts_bpf__destroy(counters->skeleton);
    g_free(counters);
}

bool entry_counters_outlive_first_thread(const struct entry_counters *counters) {
    return counters->multi;
}

static int counts_map(const struct entry_counters *counters) {
    return bpf_map__fd(counters->skeleton->maps.counts);
}

static int latencies_map(const struct entry_counters *counters) {
    return bpf_map__fd(counters->skeleton->maps.latencies);
}

static void delete_counter(const struct entry_counters *counters, const struct entry_probe *probe) {
    bpf_map_delete_elem(counts_map(counters), &probe->cookie);
    if (probe->timed)
        bpf_map_delete_elem(latencies_map(counters), &probe->cookie);
}

static int make_counter(struct entry_counters *counters, struct entry_probe *probe) {
    probe->cookie = ++counters->attached << 1 | (probe->timed ? ENTRY_COOKIE_TIMED : 0);
    g_autofree uint64_t *zeros = g_new0(uint64_t, counters->processors);
    int result = bpf_map_update_elem(counts_map(counters), &probe->cookie, zeros, BPF_ANY);
    if (result == 0 && probe->timed)
        result = bpf_map_update_elem(latencies_map(counters), &probe->cookie, &(struct latency){0},
                                     BPF_ANY);
    return -result;
}

/* Returns an errno. Leaves `out` alone if no probe wants such a link. */
static int make_link(const struct entry_counters *counters, const char *path,
                     struct entry_probe **probes, size_t count, bool at_return, struct link **out) {
    g_autofree uint64_t *offsets = g_new(uint64_t, count);
    g_autofree uint64_t *cookies = g_new(uint64_t, count);
    struct multi_uprobe wanted = {path, offsets, cookies, 0, at_return, counters->pid};
    for (size_t i = 0; i < count; i++) {
        if (at_return && !probes[i]->timed)
            continue;
        offsets[wanted.count] = probes[i]->offset;
        cookies[wanted.count++] = probes[i]->cookie;
    }
    if (!wanted.count)
        return 0;
    const struct bpf_program *program =
        at_return ? counters->skeleton->progs.leave : counters->skeleton->progs.enter;
    struct link link = {.multi_fd = -1};
    if (counters->multi) {
        link.multi_fd = multi_uprobe_attach(bpf_program__fd(program), &wanted);
    } else {
        LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = *cookies, .retprobe = at_return);
        link.single =
            bpf_program__attach_uprobe_opts(program, counters->pid, path, *offsets, &options);
    }
    if (link.multi_fd < 0 && !link.single)
        return errno == KERNEL_ENOTSUPP ? ENOTSUP : errno;
    *out = g_memdup2(&link, sizeof link);
    return 0;
}

/* Attaches the return probes first, so that each counted call is timed. */
static int attach_together(const struct entry_counters *counters, const char *path,
                           struct entry_probe **probes, size_t count) {
    struct probe_group group = {.members = count};
    int error = make_link(counters, path, probes, count, true, &group.returns)
                    ?: make_link(counters, path, probes, count, false, &group.entries);
    if (error && group.returns)
        close_link(group.returns, NULL);
    struct probe_group *kept = error ? NULL : g_memdup2(&group, sizeof group);
    for (size_t i = 0; i < count; i++)
        probes[i]->group = kept;
    return error;
}

/* A link fails as a whole, so bisect to find the probes that the kernel refuses. */
static void attach_some(const struct entry_counters *counters, const char *path,
                        struct entry_probe **probes, size_t count) {
    if (count == 1 || counters->multi) {
        int error = attach_together(counters, path, probes, count);
        for (size_t i = 0; i < count; i++)
            probes[i]->error = error;
        if (!error || count == 1 || error == EMFILE || error == EPERM || error == ESRCH)
            return;
    }
    attach_some(counters, path, probes, count / 2);
    attach_some(counters, path, probes + count / 2, count - count / 2);
}

void entry_counters_attach(struct entry_counters *counters, int fd, struct entry_probe **probes,
                           size_t count) {
    g_autofree struct entry_probe **ready = g_new(struct entry_probe *, count);
    size_t ready_count = 0;
    for (size_t i = 0; i < count; i++) {
        probes[i]->error = make_counter(counters, probes[i]);
        if (!probes[i]->error)
            ready[ready_count++] = probes[i];
    }
    if (ready_count)
        attach_some(counters, descriptor_path(fd).text, ready, ready_count);
    for (size_t i = 0; i < count; i++)
        if (probes[i]->error)
            delete_counter(counters, probes[i]);
}

void entry_counters_remove(struct entry_counters *counters, const struct entry_probe *probe) {
    delete_counter(counters, probe);
    struct probe_group *group = probe->group;
    if (--group->members)
        return;
    g_thread_pool_push(counters->closers, group->entries, NULL);
    if (group->returns)
        g_thread_pool_push(counters->closers, group->returns, NULL);
    g_free(group);
}

uint64_t entry_counters_count(const struct entry_counters *counters,
                              const struct entry_probe *probe) {
    g_autofree uint64_t *shares = g_new0(uint64_t, counters->processors);
    bpf_map_lookup_elem(counts_map(counters), &probe->cookie, shares);
    uint64_t count = 0;
    for (int i = 0; i < counters->processors; i++)
        count += shares[i];
    return count;
}

void entry_counters_add_latency(const struct entry_counters *counters,
                                const struct entry_probe *probe, struct latency *sum) {
    struct latency latency = {0};
    bpf_map_lookup_elem(latencies_map(counters), &probe->cookie, &latency);
    sum->total_ns += latency.total_ns;
    for (size_t i = 0; i < LATENCY_BUCKETS; i++)
        sum->buckets[i] += latency.buckets[i];
}
