#include "bpf/multi_uprobe.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <glib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define AT_RETURN 1 /* BPF_F_UPROBE_MULTI_RETURN */

/* That part of union bpf_attr, which older kernel headers lack. */
struct link_request {
    uint32_t program, target, attach_type, link_flags;
    uint64_t path, offsets, semaphores, cookies;
    uint32_t count, flags, pid, padding;
};

int multi_uprobe_attach(int program, const struct multi_uprobe *probes) {
    const struct link_request request = {
        .program = (uint32_t)program,
        .attach_type = MULTI_UPROBE_ATTACH_TYPE,
        .path = (uintptr_t)probes->path,
        .offsets = (uintptr_t)probes->offsets,
        .cookies = (uintptr_t)probes->cookies,
        .count = probes->count,
        .flags = probes->at_return ? AT_RETURN : 0,
        .pid = (uint32_t)probes->pid,
    };
    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof request);
}

/* A folder takes no probe, so this attaches nothing. */
static int errno_for_folder(int program, pid_t pid) {
    const struct multi_uprobe probe = {
        .path = "/", .offsets = &(uint64_t){0}, .count = 1, .pid = pid};
    return multi_uprobe_attach(program, &probe) < 0 ? errno : 0;
}

bool multi_uprobes_work(void) {
    const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                           {.code = BPF_JMP | BPF_EXIT}};
    struct bpf_prog_load_opts options = {.sz = sizeof options,
                                         .expected_attach_type = MULTI_UPROBE_ATTACH_TYPE};
    int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual BSD/GPL", return_zero,
                                G_N_ELEMENTS(return_zero), &options);
    if (program < 0)
        return false;
    /* Only a kernel that knows the link gets as far as the path. At first the pid selected a single
     * thread; the fix for that (Linux 6.10) also began to refuse a negative pid. */
    bool work =
        errno_for_folder(program, getpid()) == EBADF && errno_for_folder(program, -1) == EINVAL;
    close(program);
    return work;
}
