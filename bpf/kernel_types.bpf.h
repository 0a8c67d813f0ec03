/* The kernel's fields that our programs read. libbpf finds their real offsets at load time. */
#pragma once

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct mnt_namespace {
    struct ns_common ns;
};

struct timespec64 {
    __s64 tv_sec;
    long tv_nsec;
};

struct timens_offsets {
    struct timespec64 monotonic;
};

struct time_namespace {
    struct timens_offsets offsets;
};

struct nsproxy {
    struct time_namespace *time_ns;
    struct mnt_namespace *mnt_ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

typedef struct {
    __u32 val;
} kuid_t;

typedef struct {
    __u32 val;
} kgid_t;

struct cred {
    kuid_t uid;
    kuid_t suid;
    kuid_t euid;
    kgid_t egid;
};

struct mm_struct {
    unsigned long start_stack;
    unsigned long flags;
};

/* Since Linux 6.18 the flags are a bitmap in a struct. */
struct mm_struct___bitmap {
    struct {
        unsigned long __mm_flags[1];
    } flags;
};

/* Later still, whether a process may be dumped has moved here. */
struct task_exec_state {
    enum task_dumpable {
        TASK_DUMPABLE_OWNER = 1
    } dumpable;
};

struct task_struct {
    struct task_exec_state *exec_state;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    const struct cred *real_cred;
    struct nsproxy *nsproxy;
    struct mm_struct *mm;
    __u64 start_boottime;
    __u64 self_exec_id;
    char comm[16];
    unsigned int __state;
    unsigned int flags;
    int on_cpu;
    unsigned long nvcsw;
    unsigned long nivcsw;
};

struct vm_area_struct {
    unsigned long vm_end;
};

struct bpf_iter__task {
    struct task_struct *task;
};

enum bpf_iter_task_type {
    BPF_TASK_ITER_TID = 1
};

#pragma clang attribute pop
