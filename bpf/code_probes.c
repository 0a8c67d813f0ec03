#include "bpf/code_probes.h"

#include <bpf/libbpf.h>
#include <code_events.skel.h>
#include <errno.h>
#include <glib.h>
#include <stubscope/usdt.h>
#include <sys/stat.h>

#include "base/clock.h"

#define EVERY_PROCESS (-1)

struct code_probes {
    struct code_events_bpf *skeleton;
};

struct code_attachment {
    struct bpf_link *load;
    struct bpf_link *unload;
};

struct code_probes *code_probes_load(uint32_t ring_bytes) {
    struct stat pid_namespace;
    if (stat("/proc/self/ns/pid", &pid_namespace) < 0)
        return NULL;
    /* libbpf takes many lines to say what errno says. */
    if (!g_getenv("STUBSCOPE_BPF_DEBUG"))
        libbpf_set_print(NULL);
    struct code_events_bpf *skeleton = code_events_bpf__open();
    if (!skeleton)
        return NULL;
    skeleton->rodata->daemon_pid_namespace = (uint32_t)pid_namespace.st_ino;
    skeleton->rodata->daemon_boottime_offset = clock_own_offsets().boottime;
    int result = bpf_map__set_max_entries(skeleton->maps.ring, ring_bytes);
    if (result == 0)
        result = code_events_bpf__load(skeleton);
    if (result < 0) {
        code_events_bpf__destroy(skeleton);
        errno = -result;
        return NULL;
    }
    struct code_probes *probes = g_new(struct code_probes, 1);
    probes->skeleton = skeleton;
    return probes;
}

void code_probes_maps(const struct code_probes *probes, int maps[CODE_RING_MAPS]) {
    maps[CODE_RING_EVENTS] = bpf_map__fd(probes->skeleton->maps.ring);
    maps[CODE_RING_LOST_TOTAL] = bpf_map__fd(probes->skeleton->maps.lost_total);
    maps[CODE_RING_LOSSES] = bpf_map__fd(probes->skeleton->maps.losses);
}

static struct bpf_link *attach(const struct bpf_program *program, int fd, const char *probe) {
    char path[32];
    g_snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return bpf_program__attach_usdt(program, EVERY_PROCESS, path, PERFMAP_USDT_PROVIDER, probe,
                                    NULL);
}

struct code_attachment *code_probes_attach(struct code_probes *probes, int fd) {
    /* Unloads first, so that no load is heard whose end could be missed. */
    struct code_attachment attachment = {
        .unload = attach(probes->skeleton->progs.code_unload, fd, PERFMAP_USDT_UNLOAD),
    };
    if (!attachment.unload)
        return NULL;
    attachment.load = attach(probes->skeleton->progs.code_load, fd, PERFMAP_USDT_LOAD);
    if (!attachment.load) {
        int cause = errno;
        bpf_link__destroy(attachment.unload);
        errno = cause;
        return NULL;
    }
    return g_memdup2(&attachment, sizeof attachment);
}

void code_probes_detach(struct code_attachment *attachment) {
    bpf_link__destroy(attachment->load);
    bpf_link__destroy(attachment->unload);
    g_free(attachment);
}
