/* Turns a sample into the addresses of its frames. It knows no names, and it guesses no caller:
 * where it cannot be sure of the next frame it stops, and says why. */
#pragma once

#include "profile/process/process_table.h"
#include "profile/sampling/events.h"
#include "profile/unwind/stack_end.h"

/* A frame for each word of the largest record, and some for those that take no stack. */
#define CALL_STACK_MAX (SAMPLE_MAX_DEPTH + 128)

enum stack_frame_flag {
    STACK_FRAME_HAS_FUNCTION = 1 << 0,
    STACK_FRAME_HAS_POSITION = 1 << 1,
    STACK_FRAME_CALL_SITE = 1 << 2, /* a caller in a PERFMAP_INTERPRETER_CALL_SITE range */
};

struct stack_frame {
    /* Inside the instruction that runs or calls. A return address follows its call, which may be
     * its function's last instruction, so it is given less one. */
    uint64_t address;
    uint64_t function; /* an interpreter's words, shifted */
    uint64_t position;
    uint32_t flags; /* enum stack_frame_flag bits */
};

struct call_stack {
    size_t depth;
    size_t kernel_depth; /* how many of the first frames are the kernel's */
    enum stack_end end;
    bool skips_caller; /* with STACK_UNCHECKED: the tables prove that the chain lacks a frame */
    uint64_t root_sp;  /* the root frame's stack pointer, if the copy reached it; or 0 */
    /* The innermost first. An incomplete stack ends in the frame that could not be left. */
    struct stack_frame frames[CALL_STACK_MAX];
};

/* The table must outlive the unwinder. */
struct unwinder *unwinder_new(struct process_table *processes);
void unwinder_free(struct unwinder *unwinder);

/* Call this when the table has read more or has evicted, before the next sample. It is cheap. */
void unwinder_refresh(struct unwinder *unwinder);

/* `process` is the sample's, or NULL if that is unknown. */
void unwind(struct unwinder *unwinder, const struct sample *sample,
            struct recorded_process *process, struct call_stack *stack);
