/* The kernel's chain of frame pointers, which reaches past the copy of the stack. */
#include "profile/unwind/walk.h"

/* Whether the frame pointer is sure to be this frame's, if it is a caller. */
static bool sets_frame_pointer(const struct site *site) {
    int32_t record;
    if (site->flags & SITE_KEEPS_FP && !site->row)
        return true;
    if (!site->row || !row_has_frame_record(site->row, &record))
        return false;
    /* AArch64's compilers count from the stack pointer even then. */
    return !CALL_SIZE || site->flags & SITE_KEEPS_FP ||
           rule_equal(site->row->cfa, rule_value(REGISTER_FP, -record));
}

static bool is_root(const struct site *site) {
    return site->row && site->row->return_address.kind == RULE_UNDEFINED &&
           !row_rule(site->row, REGISTER_SP);
}

static bool lacks_frame_record(const struct site *site) {
    int32_t record;
    return site->flags & SITE_FROM_TABLE && !is_root(site) && site->row->cfa.kind == RULE_VALUE &&
           !(site->row->flags & ROW_SIGNAL) && !row_has_frame_record(site->row, &record);
}

void take_chain(struct walk *walk) {
    const struct sample *sample = walk->sample;
    struct call_stack *stack = walk->stack;
    for (size_t i = sample->kernel_depth; i < sample->depth; i++) {
        bool is_first = i == sample->kernel_depth;
        walk_add(walk, sample->addresses[i] - !is_first);
        if (!stack->skips_caller && !sample->chain_is_branches && i + 1 < sample->depth) {
            struct site site = walk_site(walk, sample->addresses[i], is_first);
            stack->skips_caller =
                lacks_frame_record(&site) &&
                recorded_process_mapping(walk->moment.process, sample->addresses[i + 1] - 1,
                                         walk->moment.time);
        }
    }
}

void take_chain_within_code(struct walk *walk) {
    const struct sample *sample = walk->sample;
    walk_add(walk, sample->addresses[sample->kernel_depth]);
    for (size_t i = sample->kernel_depth + 1U; i < sample->depth; i++) {
        uint64_t call = sample->addresses[i] - 1;
        if (!recorded_process_mapping(walk->moment.process, call, walk->moment.time))
            return;
        walk_add(walk, call);
    }
}

/* Retraces the kernel's walk. Returns where the chain has the return address of the record at
 * `wanted`, or 0 if it did not come by there. */
static size_t index_of_record(struct walk *walk, uint64_t wanted) {
    const struct sample *sample = walk->sample;
    uint64_t fp = sample->registers.values[REGISTER_FP];
    for (size_t i = sample->kernel_depth + 1U; i < sample->depth; i++) {
        if (fp == wanted)
            return i;
        if (!stack_copy_read(&walk->copy, fp, &fp))
            break;
    }
    return 0;
}

/* An interrupted frame may have saved the frame pointer, and not yet have set it. */
static bool has_set_frame_pointer(const struct site *site, const struct frame_state *frame) {
    int32_t record;
    if (!site->row || !row_has_frame_record(site->row, &record))
        return sets_frame_pointer(site);
    struct rule cfa = site->row->cfa;
    return cfa.kind == RULE_VALUE && frame_knows(frame, cfa.base) &&
           frame->registers.values[cfa.base] + (uint64_t)cfa.offset + (uint64_t)record ==
               frame_fp(frame);
}

enum stack_end continue_along_chain(struct walk *walk, struct site site,
                                    const struct frame_state *frame, enum stack_end end) {
    const struct sample *sample = walk->sample;
    size_t i = frame_knows(frame, REGISTER_FP) && has_set_frame_pointer(&site, frame) &&
                       !sample->chain_is_branches
                   ? index_of_record(walk, frame_fp(frame))
                   : 0;
    if (i == 0)
        return end;
    for (; i < sample->depth && walk->stack->depth < CALL_STACK_MAX; i++) {
        uint64_t pc = strip_return_address(sample->addresses[i], frame);
        site = walk_site(walk, pc, false);
        /* The word that names an interpreted function was not copied. */
        if (!(site.flags & SITE_IS_CODE) || site.interpreter)
            return end;
        walk_add(walk, pc - !(site.flags & SITE_NO_CALL));
        if (is_root(&site))
            return STACK_WHOLE;
        if (!sets_frame_pointer(&site))
            return end;
    }
    if (sample->chain_is_cut)
        return end == STACK_TOO_DEEP && site.flags & SITE_FROM_TABLE ? end : STACK_CHAIN_CUT;
    /* Such a runtime ends its chain with a null frame pointer, and the kernel stops there. */
    return i == sample->depth && site.flags & SITE_KEEPS_FP && !site.row ? STACK_WHOLE : end;
}
