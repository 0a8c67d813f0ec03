/* The kernel's perf event records, decoded. A ring buffer and a perf.data hold the same ones. */
#pragma once

#include <asm/perf_regs.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "perfmap/base/cursor.h"
#include "profile/formats/elf/build_id.h"

/* A record's size has 16 bits. */
#define RECORD_MAX_SIZE UINT16_MAX
#define SAMPLE_MAX_DEPTH (RECORD_MAX_SIZE / sizeof(uint64_t) + 1)
/* The most that the kernel copies of a stack. */
#define SAMPLE_MAX_STACK 65528

/* The general registers by their DWARF numbers; and with the pc, as a mask for sample_regs_user. */
#ifdef __x86_64__
#define REGISTER_FP 6
#define REGISTER_SP 7
#define REGISTER_COUNT 16
#define SAMPLED_PC PERF_REG_X86_IP
#define SAMPLED_REGISTERS (UINT64_C(0x1ff) << PERF_REG_X86_AX | UINT64_C(0xff) << PERF_REG_X86_R8)
#else
#define REGISTER_FP 29
#define REGISTER_LINK 30
#define REGISTER_SP 31
#define REGISTER_COUNT 32
#define SAMPLED_PC PERF_REG_ARM64_PC
#define SAMPLED_REGISTERS ((UINT64_C(2) << PERF_REG_ARM64_PC) - 1)
#endif

/* The user's, at the sample. All 0 where they were not recorded, and in a 32-bit process. */
struct registers {
    uint64_t pc;
    uint64_t known; /* a bit for each of the values */
    uint64_t values[REGISTER_COUNT];
};

enum thread_state {
    THREAD_RUNNING,
    THREAD_BLOCKED,
    THREAD_PREEMPTED, /* it could run, but has no processor */
};

struct sample {
    uint64_t time;
    uint64_t period;
    pid_t pid;
    pid_t tid;
    uint64_t cgroup; /* its id, or 0 */
    uint32_t event;  /* which of a recording's events took it */
    /* Unless it ran, the thread waited for the period that ends at the time. Waits of which no
     * stack was taken have no addresses. */
    enum thread_state state;

    /* The kernel's chain, innermost first: the sampled address, then return addresses, for the
     * kernel and then likewise for the user. In an LBR recording, the user's callers are the call
     * branches, each as one byte into its instruction. */
    const uint64_t *addresses;
    uint16_t depth;
    uint16_t kernel_depth;  /* how many of the first addresses are the kernel's */
    bool chain_is_cut;      /* it is as long as it may be */
    bool chain_is_branches; /* it comes from the LBR */
    uint64_t cookie;        /* of a record that has the user's part of it; or 0 */

    struct registers registers;
    const uint8_t *stack; /* from the stack pointer up; NULL if no copy was asked for */
    uint32_t stack_size;
    bool stack_is_cut; /* the copy filled all that was asked for */
};

struct context_switch {
    uint64_t time;
    pid_t pid;
    pid_t tid;
    enum thread_state state; /* from then on */
    uint32_t lead_ns;        /* the switch began so much earlier */
};

enum task_event_type {
    TASK_FORK,
    TASK_EXEC,
    TASK_RENAME,
    TASK_MAP,
    TASK_EXIT,
};

struct task_event {
    enum task_event_type type;
    pid_t pid; /* -1 for the kernel's mappings */
    pid_t tid;
    uint64_t time;    /* 0 for what was so when the recording began */
    const char *text; /* the thread's new name, or the mapped file */
    union {
        struct {
            pid_t pid;
            pid_t tid;
        } parent;
        struct {
            uint64_t start;
            uint64_t length;
            uint64_t offset;
            uint64_t inode;
            struct build_id build_id;
            /* The id is of the file that had the path at the end, as in perf's own list. */
            bool identified_late;
        } map;
    };
};

/* perf makes up a fork at time 0 for each process that was there, whose mappings are its own. */
static inline bool task_event_forks_process(const struct task_event *event) {
    return event->type == TASK_FORK && event->pid != event->parent.pid && event->time > 0;
}

enum record_type {
    RECORD_IGNORED,
    RECORD_SAMPLE,
    RECORD_TASK,
    RECORD_SWITCH,
    RECORD_LOST,
    RECORD_THROTTLED,
};

struct record {
    enum record_type type;
    uint64_t id; /* of the descriptor that took a sample; 0 if not recorded */
    union {
        struct sample sample;
        struct task_event task;
        struct context_switch change;
        uint64_t lost;
    };
};

/* Where a decoded sample's addresses lie. */
struct address_buffer {
    uint64_t addresses[SAMPLE_MAX_DEPTH];
};

/* Copies a whole record's header, and returns what follows it. */
static inline struct cursor record_body(const uint8_t *bytes, struct perf_event_header *header) {
    memcpy(header, bytes, sizeof *header);
    return (struct cursor){.at = bytes + sizeof *header, .left = header->size - sizeof *header};
}

/* `bytes` is a whole record, header first, of an event opened with `attr`. The result points into
 * it and into `buffer`. False if the record is too short for its fields. */
bool record_decode(const struct perf_event_attr *attr, const uint8_t *bytes,
                   struct address_buffer *buffer, struct record *record);

/* The id that tells a record's event, given the attributes of any event of the same recording;
 * 0 if it has none. */
uint64_t record_event_id(const struct perf_event_attr *attr, const uint8_t *bytes);
