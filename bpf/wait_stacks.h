/* What wait_stacks.bpf.c shares with its loader. */
#pragma once

#include <linux/types.h>

/* The smallest page. A copy is of whole ones, from the one that holds the stack pointer. */
#define WAIT_STACK_PAGE 4096
#define WAIT_STACK_PAGES 17
#define WAIT_KERNEL_DEPTH 127
#define WAIT_REGISTER_WORDS 34

/* Of a thread that is leaving its processor, or that stayed off while it was read. */
struct wait_stack {
    __u64 time;
    __u64 switch_count; /* the thread's so far, if it was read */
    __s32 tid;          /* in the loader's namespace */
    __u16 is_runnable;
    __u16 kernel_depth;
    __u64 kernel[WAIT_KERNEL_DEPTH];      /* return addresses */
    __u64 registers[WAIT_REGISTER_WORDS]; /* as in ptrace's struct user_regs_struct */
    __u64 page_count;                     /* 0 if the stack could not be read */
    __u8 pages[WAIT_STACK_PAGES][WAIT_STACK_PAGE];
};
