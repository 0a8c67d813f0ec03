/* What the BPF program tells the daemon. Compiled on both sides. */
#pragma once

#include <linux/types.h>

/* Who sent an event. It comes from the kernel, so a producer can forge only `command`. */
struct producer_identity {
    /* What its time namespace adds to CLOCK_MONOTONIC. From /proc, it may be unknown. */
    __s64 clock_offset;
    __u64 start_ticks; /* field 22 of /proc/PID/stat as the daemon reads it: tells a reused pid */
    __u64 start_stack; /* field 28: changes with exec, unless addresses are not randomized */
    __u32 exec_count;  /* changes with every exec; 0 where the identity came from /proc */
    __s32 pid;         /* in the daemon's namespace */
    __s32 inner_pid;
    __u32 mount_namespace;
    __u32 user; /* the real one, who is charged for its table */
    /* Who may see its addresses. As for ptrace, that is root alone where it has changed users. */
    __u32 owner;
    __u32 group;
    char command[20];
};

enum code_event_type {
    CODE_EVENT_LOAD,
    CODE_EVENT_UNLOAD,
};

/* From `journal_id` on, the members come from the producer, and are untrusted. */
struct code_event_record {
    struct producer_identity producer;
    __u64 kernel_ns; /* when the probe fired */
    __u32 type;      /* enum code_event_type */
    __u32 name_length;
    __u64 journal_id;
    __u64 sequence;
    __u64 time_ns; /* on its own clock */
    __u64 address;
    __u64 size;
    __u32 index;
    __u16 group_length;
    __u16 flags;
    /* The name and a NUL follow. It is empty if it could not be read. */
};

#define CODE_EVENT_NAME_SIZE 16384

struct code_event_loss {
    struct producer_identity producer;
    __u64 count;
};

/* The most producers whose losses are told apart between two readings. */
#define CODE_EVENT_LOSS_ENTRIES 8192
