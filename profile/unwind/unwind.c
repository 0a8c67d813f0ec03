#include "profile/unwind/unwind.h"

#include "profile/unwind/scan.h"
#include "profile/unwind/walk.h"

/* A word further from the stack pointer than this is taken to be on another stack. */
#define STACK_SIZE_USUAL (8 << 20)
/* A function may keep this much below the stack pointer, where the copy begins. */
#define RED_ZONE_SIZE 128
/* How many frames in a row may take no stack. */
#define EMPTY_FRAMES_MAX 3
#define CACHE_LINE_SIZE 64
#define LINES_AHEAD 12

struct unwinder {
    struct site_cache *sites;
    bool has_times;
    const struct process_table *processes;
    uint64_t removals; /* the table's, at the last refresh */
};

struct unwinder *unwinder_new(struct process_table *processes) {
    struct unwinder unwinder = {site_cache_new(),
                                process_table_recording(processes)->clock.kind != SAMPLE_CLOCK_NONE,
                                .processes = processes};
    return g_memdup2(&unwinder, sizeof unwinder);
}

void unwinder_free(struct unwinder *unwinder) {
    site_cache_free(unwinder->sites);
    g_free(unwinder);
}

void unwinder_refresh(struct unwinder *unwinder) {
    uint64_t removals = process_table_removals(unwinder->processes);
    site_cache_refresh(unwinder->sites, removals != unwinder->removals);
    unwinder->removals = removals;
}

struct level {
    struct frame_state state;
    struct site site;
    unsigned empty_frames; /* that came just before it */
    bool replaces_callee;  /* it is the same frame, with its true pc */
    uint64_t unsaved_fp;   /* its caller's, if its callee has yet to write that down; or 0 */
};

static bool read_word(struct walk *walk, const struct perfmap_word *word,
                      const struct frame_state *frame, uint64_t *value) {
    if (word->place == PERFMAP_WORD_NONE || !frame_knows(frame, word->reg))
        return false;
    uint64_t found = frame->registers.values[word->reg];
    if (word->place == PERFMAP_WORD_ON_STACK &&
        !stack_copy_read(&walk->copy, found + (uint64_t)word->offset, &found))
        return false;
    *value = found >> word->shift % 64;
    return true;
}

static void add_frame(struct walk *walk, const struct level *level) {
    const struct frame_state *state = &level->state;
    const struct site *site = &level->site;
    walk->stack->depth -= level->replaces_callee;
    bool after_call = !state->interrupted && !(site->flags & SITE_NO_CALL);
    struct stack_frame *frame = walk_add(walk, state->registers.pc - after_call);
    if (!site->interpreter)
        return;
    frame->flags = STACK_FRAME_HAS_FUNCTION;
    if (!state->interrupted && site->interpreter->flags & PERFMAP_INTERPRETER_CALL_SITE)
        frame->flags |= STACK_FRAME_CALL_SITE;
    read_word(walk, &site->interpreter->function, state, &frame->function);
    if (read_word(walk, &site->interpreter->position, state, &frame->position))
        frame->flags |= STACK_FRAME_HAS_POSITION;
}

/* A caller must be code, and must lie further up the stack, but for one that a signal interrupted
 * on another. */
static enum step step_by(struct walk *walk, const struct row *row, const struct level *level,
                         struct level *caller) {
    enum step step = row_apply(row, &walk->copy, &level->state, &caller->state);
    if (step != STEP_DONE)
        return step;
    struct frame_state *state = &caller->state;
    if (level->unsaved_fp) {
        state->registers.values[REGISTER_FP] = level->unsaved_fp;
        state->registers.known |= REGISTER_BIT(REGISTER_FP);
    }
    caller->unsaved_fp = row->flags & ROW_MAKES_CALLERS_RECORD ? frame_fp(&level->state) : 0;
    state->registers.pc = strip_return_address(state->registers.pc, &level->state);
    caller->site = walk_site(walk, state->registers.pc, state->interrupted);
    uint64_t sp = frame_sp(&level->state);
    bool is_empty = frame_sp(state) == sp;
    caller->empty_frames = is_empty ? level->empty_frames + 1 : 0;
    caller->replaces_callee = is_empty && row->flags & ROW_PUBLISHED && !level->state.interrupted &&
                              level->site.symbol && caller->site.symbol == level->site.symbol;
    if (!(caller->site.flags & SITE_IS_CODE) || caller->empty_frames > EMPTY_FRAMES_MAX ||
        (frame_sp(state) < sp && !state->interrupted) ||
        (is_empty && state->registers.pc == level->state.registers.pc))
        return STEP_FAILED;
    if (!frame_knows(state, REGISTER_SP) && caller->site.row)
        recover_stack_pointer(caller->site.row, state);
    return STEP_DONE;
}

static bool is_zero(const struct frame_state *frame, uint8_t number) {
    return frame_knows(frame, number) && frame->registers.values[number] == 0;
}

/* Hand-written code often has a table that leaves out its pushes. */
static bool step_despite_table(struct walk *walk, const struct level *level, struct level *caller) {
    const struct frame_state *frame = &level->state;
    struct scan_request request = {walk->moment, frame->registers.pc, !frame->interrupted, false};
    struct row row;
    return !(level->site.row->flags & (ROW_PUBLISHED | ROW_SIGNAL)) &&
           scan_for_row(&request, &row) && step_by(walk, &row, level, caller) == STEP_DONE;
}

static enum stack_end cause_of_missed_word(const struct walk *walk) {
    if (walk->copy.start - walk->copy.missed - 1 < RED_ZONE_SIZE)
        return STACK_NOT_COPIED;
    if (walk->copy.missed - walk->copy.start >= STACK_SIZE_USUAL)
        return STACK_SWITCHED;
    return walk->sample->stack_is_cut ? STACK_TOO_DEEP : STACK_NOT_COPIED;
}

/* Generated code that has moved sp above its own frame has given that frame up, as HotSpot's does
 * when a virtual thread yields. The kernel's chain still leads through it. */
static bool has_left_frame(const struct site *site, const struct frame_state *frame) {
    return site->row->flags & ROW_PUBLISHED && frame_knows(frame, REGISTER_FP) &&
           frame_knows(frame, REGISTER_SP) &&
           frame_sp(frame) - frame_fp(frame) - 1 < STACK_SIZE_USUAL &&
           site->row->cfa.base == REGISTER_FP;
}

/* False at the stack's end, which it then sets. */
static bool leave(struct walk *walk, const struct level *level, struct level *caller) {
    const struct frame_state *frame = &level->state;
    struct site site = level->site;
    enum stack_end *end = &walk->stack->end;
    if ((site.flags & SITE_AFTER_CLONE && is_zero(frame, REGISTER_RESULT)) ||
        (site.flags & SITE_CLEARED_FP && !site.row && is_zero(frame, REGISTER_FP)))
        site.row = &row_of_root;
    enum step step = site.row ? step_by(walk, site.row, level, caller) : STEP_FAILED;
    if (step == STEP_FAILED && site.flags & SITE_AT_ENTRY)
        step = STEP_ROOT;
    if (step == STEP_FAILED && site.flags & SITE_FROM_TABLE &&
        step_despite_table(walk, level, caller))
        return true;
    /* A runtime's promise also holds where its JIT's rules are wrong, but not for the assembly
     * that is linked into it, such as OpenSSL's in node. */
    if (step == STEP_FAILED &&
        (!(site.flags & SITE_FROM_TABLE) ||
         (site.flags & SITE_KEEPS_FP && site.row && site.row->flags & ROW_PUBLISHED))) {
        site.row = row_by_evidence(walk, &site, frame);
        step = site.row ? step_by(walk, site.row, level, caller) : STEP_FAILED;
        if (site.row == &row_of_frame_pointer && site.flags & SITE_KEEPS_FP)
            site.row = NULL;
    }
    walk->stack->root_sp = step == STEP_ROOT ? frame_sp(frame) : 0;
    if (step == STEP_ROOT)
        *end = STACK_WHOLE;
    else if (step == STEP_LOST ||
             (step == STEP_UNREADABLE && site.row && has_left_frame(&site, frame)))
        *end = STACK_CALLER_LOST;
    else if (step == STEP_UNREADABLE)
        *end = continue_along_chain(walk, site, frame, cause_of_missed_word(walk));
    else if (step == STEP_FAILED && walk->copy.size == 0 && site.flags & SITE_IS_CODE)
        *end = STACK_NOT_COPIED;
    else if (step == STEP_FAILED)
        *end = site.flags & SITE_FROM_TABLE ? STACK_BAD_RULES : site.cause;
    return step == STEP_DONE;
}

/* The copy has waited for a second, and each frame would miss the processor's cache in turn. */
static void prefetch_callers(const struct stack_copy *copy, const struct frame_state *frame) {
    uint64_t offset = frame_sp(frame) - copy->start;
    for (int i = 0; i < LINES_AHEAD && offset < copy->size; i++, offset += CACHE_LINE_SIZE)
        __builtin_prefetch(copy->bytes + offset);
}

static void walk_stack(struct walk *walk) {
    const struct sample *sample = walk->sample;
    struct level levels[2], *level = &levels[0], *caller = &levels[1];
    *level = (struct level){{sample->registers, .interrupted = true},
                            .site = walk_site(walk, sample->registers.pc, true)};
    /* Until an exec starts the new program, the registers are those of the old one. */
    if (sample->kernel_depth && !sample->stack_size && !(level->site.flags & SITE_IS_CODE)) {
        walk->stack->end = STACK_WHOLE;
        return;
    }
    for (walk->stack->end = STACK_TOO_DEEP; walk->stack->depth < CALL_STACK_MAX;) {
        prefetch_callers(&walk->copy, &level->state);
        add_frame(walk, level);
        if (!leave(walk, level, caller))
            break;
        struct level *callee = level;
        level = caller;
        caller = callee;
    }
    /* An interpreted frame that the end of the copy cuts is one of the missing callers. */
    struct stack_frame *last = &walk->stack->frames[walk->stack->depth - 1];
    if ((walk->stack->end != STACK_TOO_DEEP && walk->stack->end != STACK_NOT_COPIED) ||
        last->function)
        return;
    if (last->flags & STACK_FRAME_CALL_SITE)
        walk->stack->depth--;
    else
        last->flags = 0;
}

void unwind(struct unwinder *unwinder, const struct sample *sample,
            struct recorded_process *process, struct call_stack *stack) {
    site_cache_trim(unwinder->sites);
    struct walk walk = {
        unwinder->sites,
        sample,
        {process, unwinder->has_times ? sample->time : TIME_LATEST},
        {sample->stack, sample->registers.values[REGISTER_SP], sample->stack_size, 0},
        .stack = stack,
    };
    stack->depth = 0;
    stack->kernel_depth = sample->kernel_depth;
    stack->skips_caller = false;
    stack->root_sp = 0;
    for (size_t i = 0; i < sample->kernel_depth; i++)
        walk_add(&walk, sample->addresses[i] - (i > 0));

    if (!sample->stack && sample->state != THREAD_RUNNING) {
        stack->end = STACK_NOT_TAKEN;
    } else if (!sample->stack) {
        take_chain(&walk);
        stack->end = sample->chain_is_cut ? STACK_CHAIN_CUT : STACK_UNCHECKED;
    } else if (sample->registers.known & REGISTER_BIT(REGISTER_SP)) {
        walk_stack(&walk);
    } else if (sample->depth > sample->kernel_depth) {
        take_chain_within_code(&walk);
        stack->end = STACK_32_BIT;
    } else {
        stack->end = STACK_WHOLE; /* a kernel thread, or one that has given up its memory */
    }
}
