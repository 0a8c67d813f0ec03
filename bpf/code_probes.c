#include "bpf/code_probes.h"

#include <code_events.skel.h>
#include <errno.h>
#include <stubscope/usdt.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "bpf/libbpf_log.h"

#define EVERY_PROCESS (-1)

static const char *explain_load_failure(int cause) {
    if (cause == EPERM)
        return "loading it needs root, or CAP_SYS_ADMIN";
    if (access("/sys/kernel/btf/vmlinux", R_OK) < 0)
        return "the kernel has no BTF (/sys/kernel/btf/vmlinux)";
    return "the kernel refused its program; STUBSCOPE_BPF_DEBUG=1 shows why";
}

struct code_events_bpf *code_probes_load(uint32_t ring_bytes, int maps[CODE_RING_MAPS],
                                         GError **error) {
    silence_libbpf();
    uint64_t pid_namespace = own_pid_namespace();
    struct code_events_bpf *program = pid_namespace ? code_events_bpf__open() : NULL;
    int result = program ? bpf_map__set_max_entries(program->maps.ring, ring_bytes) : -errno;
    if (program && result == 0) {
        program->rodata->daemon_pid_namespace = (uint32_t)pid_namespace;
        program->rodata->daemon_boottime_offset = clock_own_offsets().boottime;
        result = code_events_bpf__load(program);
    }
    if (!program || result < 0) {
        code_events_bpf__destroy(program);
        fail_with(error, ERROR_SYSTEM, "%s", explain_load_failure(-result));
        return NULL;
    }
    maps[CODE_RING_EVENTS] = bpf_map__fd(program->maps.ring);
    maps[CODE_RING_LOST_TOTAL] = bpf_map__fd(program->maps.lost_total);
    maps[CODE_RING_LOSSES] = bpf_map__fd(program->maps.losses);
    return program;
}

static struct bpf_link *attach(const struct bpf_program *program, int fd, const char *probe) {
    return bpf_program__attach_usdt(program, EVERY_PROCESS, descriptor_path(fd).text,
                                    PERFMAP_USDT_PROVIDER, probe, NULL);
}

bool code_probes_attach(struct code_probes *probes, const struct code_events_bpf *program, int fd) {
    /* Unloads first, so that we get no load whose unload we could miss. */
    probes->unload = attach(program->progs.code_unload, fd, PERFMAP_USDT_UNLOAD);
    probes->load = probes->unload ? attach(program->progs.code_load, fd, PERFMAP_USDT_LOAD) : NULL;
    if (probes->load)
        return true;
    int cause = errno;
    bpf_link__destroy(probes->unload);
    errno = cause;
    return false;
}

void code_probes_detach(struct code_probes *probes) {
    bpf_link__destroy(probes->load);
    bpf_link__destroy(probes->unload);
}
