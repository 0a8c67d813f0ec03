/* A frame pointer is the frame's own only once the frame has set it. Until then it is some outer
 * frame's, and to follow it would skip callers. */
#include "profile/unwind/walk.h"

/* Python's trampoline, once it has made its frame. */
static const struct row row_of_two_words = {
    .cfa = {RULE_VALUE, REGISTER_SP, .offset = FRAME_RECORD_SIZE},
    .return_address = {RULE_SAVED, BASE_CFA, .offset = -WORD},
};

/* Most words are no addresses of code, and are kept out of the cache. */
static bool may_be_return_address(const struct walk *walk, const struct frame_state *frame,
                                  uint64_t word) {
    word = strip_return_address(word, frame);
    return recorded_process_mapping(walk->moment.process, word - 1, walk->moment.time) &&
           (walk_site(walk, word, false).flags & (SITE_IS_CODE | SITE_NOT_AFTER_CALL)) ==
               SITE_IS_CODE;
}

/* Also true if the word was not copied. */
static bool may_hold_return_address(struct walk *walk, const struct frame_state *frame,
                                    uint64_t address) {
    uint64_t word;
    return !stack_copy_read(&walk->copy, address, &word) ||
           may_be_return_address(walk, frame, word);
}

#if CALL_SIZE
/* V8 pops it there to drop arguments. Registers also hold what the frame's own calls have left:
 * entry points, and return addresses into itself. */
static bool has_return_address_in_register(struct walk *walk, const struct site *site,
                                           const struct frame_state *frame) {
    for (uint8_t number = 0; number < REGISTER_COUNT; number++) {
        uint64_t word = frame->registers.values[number];
        if (!frame_knows(frame, number) || !may_be_return_address(walk, frame, word))
            continue;
        uint64_t symbol = walk_site(walk, word + 1, false).symbol;
        if ((!symbol || symbol != site->symbol) && symbol != word)
            return true;
    }
    return false;
}
#endif

/* Whether an interrupted frame may be one that has no record yet, or no longer. */
static bool may_be_frameless(struct walk *walk, const struct site *site,
                             const struct frame_state *frame) {
    uint64_t word;
#if CALL_SIZE
    uint64_t sp = frame_sp(frame);
    if (sp == frame_fp(frame))
        return false;
    return may_hold_return_address(walk, frame, sp) ||
           has_return_address_in_register(walk, site, frame) ||
           (stack_copy_read(&walk->copy, sp, &word) && word == frame_fp(frame) &&
            may_hold_return_address(walk, frame, sp + WORD));
#else
    if (!frame_knows(frame, REGISTER_LINK))
        return true;
    /* With a record, the link register is what that holds, or is left from the frame's own call. */
    uint64_t link = frame->registers.values[REGISTER_LINK];
    if (stack_copy_read(&walk->copy, frame_fp(frame) + WORD, &word) && word == link)
        return false;
    return may_be_return_address(walk, frame, link) &&
           (!site->symbol ||
            walk_site(walk, strip_return_address(link, frame), false).symbol != site->symbol);
#endif
}

/* A frame without a record of its own has its return address below the one that it points at. */
static bool is_next_record(struct walk *walk, const struct frame_state *frame) {
    uint64_t fp = frame_fp(frame);
    if (fp < frame_sp(frame) || fp % WORD || fp - walk->copy.start >= walk->copy.size)
        return false;
    for (uint64_t address = frame_sp(frame); address < fp; address += WORD)
        if (may_hold_return_address(walk, frame, address))
            return false;
    return true;
}

static const struct row *row_of_trampoline(const struct frame_state *frame) {
    bool is_aligned = frame_sp(frame) % FRAME_RECORD_SIZE == 0;
    if (frame_knows(frame, REGISTER_FP) && frame_fp(frame) == frame_sp(frame) && is_aligned &&
        (CALL_SIZE || !frame->interrupted)) {
        static const struct row row_of_record = {
            .count = 1,
            .cfa = {RULE_VALUE, REGISTER_SP, .offset = FRAME_RECORD_SIZE},
            .return_address = {RULE_SAVED, BASE_CFA, .offset = -WORD},
            .rules = {{RULE_SAVED, BASE_CFA, REGISTER_FP, .offset = -FRAME_RECORD_SIZE}},
        };
        return &row_of_record;
    }
    if (!CALL_SIZE)
        return NULL;
    return is_aligned ? &row_of_two_words : &row_of_entry;
}

/* While a function waits for another, each word of its frame is a term, whose low bits are not 00,
 * or a saved frame pointer. Its return address is the first other word. At other times a slot may
 * still hold an old return address. */
static const struct row *row_of_erlang(struct walk *walk, const struct frame_state *frame) {
    const struct call_stack *stack = walk->stack;
    if (frame->interrupted || frame->registers.pc % 4)
        return NULL;
    bool callee_is_first = stack->depth - stack->kernel_depth == 2;
    uint64_t callee = stack->frames[stack->depth - 2].address + !callee_is_first;
    if (!(walk_site(walk, callee, callee_is_first).flags & SITE_ERLANG))
        return NULL;
    uint64_t sp = frame_sp(frame), word;
    for (int32_t size = WORD; stack_copy_read(&walk->copy, sp + (uint64_t)size - WORD, &word);
         size += WORD) {
        if (word % 4 || word - walk->copy.start < walk->copy.size)
            continue;
        walk->row = (struct row){.cfa = rule_value(REGISTER_SP, size),
                                 .return_address = rule_saved(BASE_CFA, -WORD)};
        return &walk->row;
    }
    return NULL;
}

const struct row *row_by_evidence(struct walk *walk, const struct site *site,
                                  const struct frame_state *frame) {
    if (site->flags & SITE_TRAMPOLINE)
        return row_of_trampoline(frame);
    if (site->flags & SITE_ERLANG)
        return row_of_erlang(walk, frame);
    if (!(site->flags & SITE_IS_CODE) || site->flags & SITE_FP_MISLEADS ||
        !frame_knows(frame, REGISTER_FP))
        return NULL;
    bool keeps = site->flags & SITE_KEEPS_FP;
    if (frame->interrupted && may_be_frameless(walk, site, frame))
        return keeps && frame->registers.pc == site->symbol ? &row_of_entry : NULL;
    if (keeps && frame_fp(frame) == 0)
        return &row_of_root;
    return keeps || is_next_record(walk, frame) ? &row_of_frame_pointer : NULL;
}

void recover_stack_pointer(const struct row *row, struct frame_state *frame) {
    int32_t record;
    if (CALL_SIZE || row->cfa.kind != RULE_VALUE || row->cfa.base != REGISTER_SP ||
        !frame_knows(frame, REGISTER_FP) || !row_has_frame_record(row, &record))
        return;
    uint64_t sp = frame_fp(frame) - (uint64_t)record - (uint64_t)row->cfa.offset;
    if (sp >= frame_sp(frame)) {
        frame->registers.values[REGISTER_SP] = sp;
        frame->registers.known |= REGISTER_BIT(REGISTER_SP);
    }
}
