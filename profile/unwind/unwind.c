/* The kernel walks frame pointers, and so misses the caller of a function that has not built its
 * frame. On x86-64, this finds such callers in the sampled top of the stack. */
#include "profile/unwind/unwind.h"

#include <string.h>
#include <unistd.h>

#include "profile/code/lookup.h"

#define WORD sizeof(uint64_t)
#define STACK_TOP_SIZE 1024

#define PUSH_RBP 0x55
#define RET 0xc3
#define RET_AND_POP 0xc2

/* The byte before an instruction, and the first four from there on. */
struct code_bytes {
    uint8_t before;
    uint8_t at[4];
};

/* mov rbp, rsp has two encodings. */
static bool sets_frame_pointer(const uint8_t *code) {
    return memcmp(code, "\x48\x89\xe5", 3) == 0 || memcmp(code, "\x48\x8b\xec", 3) == 0;
}

/* Knows the usual prologue, and a return. */
static struct frame_rule rule_from_code(const struct code_bytes *code) {
    if (*code->at == RET || *code->at == RET_AND_POP ||
        (*code->at == PUSH_RBP && sets_frame_pointer(code->at + 1)))
        return (struct frame_rule){FRAME_NOT_BUILT, 0};
    if (code->before == PUSH_RBP && sets_frame_pointer(code->at))
        return (struct frame_rule){FRAME_NOT_BUILT, WORD};
    return (struct frame_rule){FRAME_UNKNOWN, 0};
}

static struct frame_rule rule_from_table(const struct mapping *mapping, uint64_t address) {
    struct binary *binary = mapping ? mapping->binary : NULL;
    if (!binary)
        return (struct frame_rule){FRAME_UNKNOWN, 0};
    uint64_t linked =
        elf_layout_address(binary_layout(binary), mapping_file_offset(mapping, address));
    return call_frames_rule(binary_call_frames(binary), linked);
}

static bool read_code(struct recorded_process *process, const struct mapping *mapping,
                      uint64_t address, uint64_t time, struct code_bytes *code) {
    if (mapping && mapping->binary)
        return pread(mapping->binary->file.held, code, sizeof *code,
                     (off_t)(mapping_file_offset(mapping, address) - 1)) > 1;
    for (; process; time = process->began, process = process->parent) {
        if (process_code_read_instructions(process->code, address, time, code->at,
                                           sizeof code->at)) {
            process_code_read_instructions(process->code, address - 1, time, &code->before, 1);
            return true;
        }
    }
    return false;
}

/* Only the innermost frame can be in a prologue or at a return, so only its code is read. */
static struct frame_rule innermost_rule(struct recorded_process *process, uint64_t address,
                                        uint64_t time) {
    const struct mapping *mapping = recorded_process_mapping(process, address, time);
    struct frame_rule rule = rule_from_table(mapping, address);
    struct code_bytes code = {0};
    if (rule.state == FRAME_UNKNOWN && read_code(process, mapping, address, time, &code))
        return rule_from_code(&code);
    return rule;
}

static bool read_stack(const struct sample *sample, uint64_t address, uint64_t *word) {
    uint64_t offset = address - sample->registers.values[REGISTER_SP];
    if (sample->stack_size < WORD || offset > sample->stack_size - WORD)
        return false;
    memcpy(word, sample->stack + offset, WORD);
    return true;
}

static void add_callers_of_frameless(const struct sample *sample, struct recorded_process *process,
                                     uint64_t walked_caller, struct call_stack *stack) {
    struct frame_rule rule =
        innermost_rule(process, stack->frames[stack->depth - 1].address, sample->time);
    for (uint64_t sp = sample->registers.values[REGISTER_SP], caller;
         rule.state == FRAME_NOT_BUILT;) {
        if (rule.return_offset > STACK_TOP_SIZE ||
            !read_stack(sample, sp + rule.return_offset, &caller))
            return;
        const struct mapping *mapping = recorded_process_mapping(process, caller - 1, sample->time);
        /* If the kernel found this caller too, the function has built its frame after all. */
        if (!mapping || caller == walked_caller)
            return;
        stack->frames[stack->depth++] = (struct stack_frame){.address = caller - 1};
        sp += rule.return_offset + WORD;
        rule = rule_from_table(mapping, caller - 1);
    }
}

struct unwinder {
    unsigned chain_limit;
};

struct unwinder *unwinder_new(G_GNUC_UNUSED struct process_table *processes, unsigned chain_limit) {
    return g_memdup2(&(struct unwinder){chain_limit}, sizeof(struct unwinder));
}

void unwinder_free(struct unwinder *unwinder) {
    g_free(unwinder);
}

void unwinder_refresh(G_GNUC_UNUSED struct unwinder *unwinder) {}

void unwind(struct unwinder *unwinder, const struct sample *sample,
            struct recorded_process *process, struct call_stack *stack) {
    stack->end = sample->depth >= unwinder->chain_limit ? STACK_CHAIN_CUT : STACK_UNCHECKED;
    stack->skips_caller = false;
    stack->depth = 0;
    stack->kernel_depth = sample->kernel_depth;
    for (size_t i = 0; i < sample->depth; i++) {
        bool is_return_address = i != 0 && i != sample->kernel_depth;
        stack->frames[stack->depth++] =
            (struct stack_frame){.address = sample->addresses[i] - is_return_address};
        if (i == sample->kernel_depth && sample->stack_size > 0)
            add_callers_of_frameless(sample, process,
                                     i + 1 < sample->depth ? sample->addresses[i + 1] : 0, stack);
    }
}
