#include "profile/sampling/events.h"

#include <glib.h>

#define WORD sizeof(uint64_t)
#define CONTEXT_USER_DEFERRED ((uint64_t)-640) /* from Linux 6.19 */
#define TRAILER_FIELDS                                                             \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
/* Those behind the stack, which our own recordings never have. */
#define FIELDS_BEFORE_CGROUP                                                    \
    (PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION | \
     PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_PHYS_ADDR)

/* Newer than some kernels' headers. */
#define BRANCH_COUNTERS (UINT64_C(1) << 19)
/* No processor keeps more branches. */
#define LBR_MAX_DEPTH 32

static uint64_t count_of(uint64_t fields, uint64_t wanted) {
    return (uint64_t)__builtin_popcountll(fields & wanted);
}

static uint64_t optional_word(struct cursor *body, uint64_t fields, uint64_t field) {
    return fields & field ? cursor_u64(body) : 0;
}

static void skip_counter_values(struct cursor *body, uint64_t format) {
    uint64_t counters = format & PERF_FORMAT_GROUP ? cursor_u64(body) : 1;
    cursor_skip(body,
                count_of(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING),
                WORD);
    cursor_skip(body, counters, WORD * (1 + count_of(format, PERF_FORMAT_ID | PERF_FORMAT_LOST)));
}

/* A chain may lack the sampled instruction: --user-callchains leaves out the kernel's part. */
static void take_call_chain(struct cursor *chain, uint64_t ip, bool in_kernel,
                            struct address_buffer *buffer, struct sample *sample) {
    uint64_t *addresses = buffer->addresses + 1;
    uint16_t depth = 0;
    uint16_t kernel_depth = 0;
    uint64_t context = in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
    while (chain->left) {
        uint64_t entry = cursor_u64(chain);
        if (entry >= (uint64_t)PERF_CONTEXT_MAX) {
            context = entry;
        } else if (context == (uint64_t)PERF_CONTEXT_KERNEL && depth == kernel_depth) {
            addresses[depth++] = entry;
            kernel_depth++;
        } else if (context == (uint64_t)PERF_CONTEXT_USER && entry != 0) {
            addresses[depth++] = entry;
        } else if (context == CONTEXT_USER_DEFERRED) {
            sample->cookie = entry;
        }
    }
    if (depth == 0 || (in_kernel && kernel_depth == 0)) {
        *--addresses = ip;
        depth++;
        kernel_depth += in_kernel;
    }
    sample->addresses = addresses;
    sample->depth = depth;
    sample->kernel_depth = kernel_depth;
}

static struct cursor take_items(struct cursor *body, uint64_t count, size_t size) {
    const uint8_t *items = cursor_skip(body, count, size);
    return (struct cursor){.at = items, .left = items ? count * size : 0};
}

/* In call-stack mode, the branches are the calls that have not returned, the latest first. */
static void take_branches(uint64_t kinds, struct cursor *body, struct address_buffer *buffer,
                          struct sample *sample) {
    uint64_t count = cursor_u64(body);
    optional_word(body, kinds, PERF_SAMPLE_BRANCH_HW_INDEX);
    struct cursor branches = take_items(body, count, sizeof(struct perf_branch_entry));
    cursor_skip(body, kinds & BRANCH_COUNTERS ? count : 0, WORD);
    if (!(kinds & PERF_SAMPLE_BRANCH_CALL_STACK) || !branches.left)
        return;
    uint64_t *addresses = buffer->addresses + (sample->addresses - buffer->addresses);
    sample->depth = (uint16_t)MIN(sample->depth, sample->kernel_depth + 1);
    sample->chain_is_cut = count >= LBR_MAX_DEPTH;
    sample->chain_is_branches = true;
    while (branches.left) {
        struct perf_branch_entry branch;
        cursor_copy(&branches, &branch, sizeof branch);
        if (sample->depth == sample->kernel_depth)
            addresses[sample->depth++] = branch.to;
        addresses[sample->depth++] = branch.from + 1;
    }
}

/* Of a register in perf's numbering; -1 if it is no general one. */
static int dwarf_number(int number) {
#ifdef __x86_64__
    static const uint8_t first_eight[] = {0, 3, 2, 1, 4, 5, REGISTER_FP, REGISTER_SP};
    if (number <= PERF_REG_X86_SP)
        return first_eight[number];
    return number >= PERF_REG_X86_R8 && number <= PERF_REG_X86_R15 ? number - PERF_REG_X86_R8 + 8
                                                                   : -1;
#else
    return number <= PERF_REG_ARM64_SP ? number : -1;
#endif
}

static void take_registers(uint64_t recorded, struct cursor *body, struct registers *registers) {
    uint64_t abi = cursor_u64(body);
    if (abi != PERF_SAMPLE_REGS_ABI_64) {
        cursor_skip(body, abi == PERF_SAMPLE_REGS_ABI_NONE ? 0 : count_of(recorded, recorded),
                    WORD);
        return;
    }
    for (; recorded; recorded &= recorded - 1) {
        int number = __builtin_ctzll(recorded);
        int column = dwarf_number(number);
        uint64_t value = cursor_u64(body);
        if (number == SAMPLED_PC)
            registers->pc = value;
        if (column >= 0) {
            registers->values[column] = value;
            registers->known |= UINT64_C(1) << column;
        }
    }
}

static void take_stack(struct cursor *body, struct sample *sample) {
    uint64_t room = cursor_u64(body);
    sample->stack = cursor_skip(body, room, 1);
    uint64_t filled = room ? cursor_u64(body) : 0;
    sample->stack_size = sample->stack ? (uint32_t)MIN(filled, room) : 0;
    sample->stack_is_cut = room > 0 && filled >= room;
}

static void decode_sample(const struct perf_event_attr *attr, uint16_t misc, struct cursor *body,
                          struct address_buffer *buffer, struct record *record) {
    uint64_t fields = attr->sample_type;
    struct sample *sample = &record->sample;
    record->type = RECORD_SAMPLE;
    record->id = optional_word(body, fields, PERF_SAMPLE_IDENTIFIER);
    uint64_t ip = optional_word(body, fields, PERF_SAMPLE_IP);
    if (fields & PERF_SAMPLE_TID) {
        sample->pid = (pid_t)cursor_u32(body);
        sample->tid = (pid_t)cursor_u32(body);
    }
    sample->time = optional_word(body, fields, PERF_SAMPLE_TIME);
    optional_word(body, fields, PERF_SAMPLE_ADDR);
    if (fields & PERF_SAMPLE_ID)
        record->id = cursor_u64(body);
    cursor_skip(body, count_of(fields, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU), WORD);
    if (fields & PERF_SAMPLE_PERIOD)
        sample->period = cursor_u64(body);
    else
        sample->period = attr->freq ? 1 : attr->sample_period;
    if (fields & PERF_SAMPLE_READ)
        skip_counter_values(body, attr->read_format);

    struct cursor chain =
        take_items(body, optional_word(body, fields, PERF_SAMPLE_CALLCHAIN), WORD);
    bool in_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    take_call_chain(&chain, ip, in_kernel, buffer, sample);
    sample->chain_is_cut = sample->depth == (attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH);
    if (fields & PERF_SAMPLE_RAW)
        cursor_skip(body, cursor_u32(body), 1);
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        take_branches(attr->branch_sample_type, body, buffer, sample);
    if (fields & PERF_SAMPLE_REGS_USER)
        take_registers(attr->sample_regs_user, body, &sample->registers);
    if (fields & PERF_SAMPLE_STACK_USER)
        take_stack(body, sample);
    if (!(fields & FIELDS_BEFORE_CGROUP))
        sample->cgroup = optional_word(body, fields, PERF_SAMPLE_CGROUP);
}

/* Records other than samples end in some of a sample's fields. Cuts them off; returns the time. */
static uint64_t cut_trailer(const struct perf_event_attr *attr, struct cursor *body) {
    uint64_t fields = attr->sample_id_all ? attr->sample_type : 0;
    size_t size = count_of(fields, TRAILER_FIELDS) * WORD;
    if (size > body->left) {
        body->overrun = true;
        return 0;
    }
    body->left -= size;
    struct cursor trailer = {.at = body->at + body->left, .left = size};
    optional_word(&trailer, fields, PERF_SAMPLE_TID);
    return optional_word(&trailer, fields, PERF_SAMPLE_TIME);
}

static void decode_file_identity(uint16_t misc, struct cursor *body, struct task_event *task) {
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        uint8_t size[4];
        cursor_copy(body, size, sizeof size);
        cursor_copy(body, task->map.build_id.bytes, BUILD_ID_MAX);
        task->map.build_id.size = MIN(size[0], BUILD_ID_MAX);
    } else {
        cursor_u64(body); /* the device */
        task->map.inode = cursor_u64(body);
        cursor_u64(body); /* the inode's generation */
    }
    cursor_u64(body); /* protection and flags */
}

static void decode_task(const struct perf_event_attr *attr, const struct perf_event_header *header,
                        struct cursor *body, struct record *record) {
    struct task_event *task = &record->task;
    record->type = RECORD_TASK;
    task->time = cut_trailer(attr, body);
    task->pid = (pid_t)cursor_u32(body);
    if (header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT) {
        task->type = header->type == PERF_RECORD_FORK ? TASK_FORK : TASK_EXIT;
        task->parent.pid = (pid_t)cursor_u32(body);
        task->tid = (pid_t)cursor_u32(body);
        task->parent.tid = (pid_t)cursor_u32(body);
        return;
    }
    task->tid = (pid_t)cursor_u32(body);
    if (header->type == PERF_RECORD_COMM) {
        task->type = header->misc & PERF_RECORD_MISC_COMM_EXEC ? TASK_EXEC : TASK_RENAME;
    } else {
        task->type = TASK_MAP;
        task->map.start = cursor_u64(body);
        task->map.length = cursor_u64(body);
        task->map.offset = cursor_u64(body);
        if (header->type == PERF_RECORD_MMAP2)
            decode_file_identity(header->misc, body, task);
        if (header->misc & PERF_RECORD_MISC_MMAP_DATA)
            record->type = RECORD_IGNORED;
    }
    task->text = cursor_string(body, body->left);
}

static void decode_switch(const struct perf_event_attr *attr, uint16_t misc, struct cursor *body,
                          struct record *record) {
    struct context_switch *change = &record->change;
    record->type = RECORD_SWITCH;
    struct cursor trailer = *body;
    change->time = cut_trailer(attr, body);
    if (attr->sample_id_all && attr->sample_type & PERF_SAMPLE_TID) {
        change->pid = (pid_t)cursor_u32(&trailer);
        change->tid = (pid_t)cursor_u32(&trailer);
    }
    if (misc & PERF_RECORD_MISC_SWITCH_OUT)
        change->state =
            misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? THREAD_PREEMPTED : THREAD_BLOCKED;
}

bool record_decode(const struct perf_event_attr *attr, const uint8_t *bytes,
                   struct address_buffer *buffer, struct record *record) {
    struct perf_event_header header;
    struct cursor body = record_body(bytes, &header);
    memset(record, 0, sizeof *record);
    switch (header.type) {
    case PERF_RECORD_SAMPLE:
        decode_sample(attr, header.misc, &body, buffer, record);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        decode_task(attr, &header, &body, record);
        break;
    case PERF_RECORD_SWITCH:
        decode_switch(attr, header.misc, &body, record);
        break;
    case PERF_RECORD_LOST:
        record->type = RECORD_LOST;
        cursor_u64(&body); /* the event's id */
        record->lost = cursor_u64(&body);
        break;
    case PERF_RECORD_THROTTLE:
        record->type = RECORD_THROTTLED;
        break;
    default:
        break;
    }
    return !body.overrun;
}

uint64_t record_event_id(const struct perf_event_attr *attr, const uint8_t *bytes) {
    struct perf_event_header header;
    struct cursor body = record_body(bytes, &header);
    uint64_t fields = attr->sample_type;
    if (!(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return 0;
    bool at_edge = fields & PERF_SAMPLE_IDENTIFIER;
    if (header.type == PERF_RECORD_SAMPLE) {
        const uint64_t before =
            PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
        cursor_skip(&body, at_edge ? 0 : count_of(fields, before), WORD);
    } else if (attr->sample_id_all) {
        uint64_t after = at_edge ? 0 : count_of(fields, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
        cursor_skip(&body, body.left - (after + 1) * WORD, 1);
    } else {
        return 0;
    }
    return cursor_u64(&body);
}
