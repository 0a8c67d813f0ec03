#include "jvmti/agent/codelet_frames.h"

#define CODELET_SIZE_MAX UINT16_MAX

#ifdef __x86_64__
static const struct convention conventions[] = {
    {.method_register = 3 /* rbx */, .sender_sp_register = 13, .bytecode_register = 13},
};
#else
static const struct convention conventions[] = {
    {.method_register = 12, .sender_sp_register = 13, .bytecode_register = 22}, /* to JDK 19 */
    {.method_register = 12, .sender_sp_register = 19, .bytecode_register = 22},
};
#endif

/* Passes over the code in the order of addresses, until no jump back changes what is known. */
struct walk {
    struct span code;
    struct codelet_role role;
    struct convention *convention;
    uint16_t *label_at; /* for each byte: 0, or the number of the label that is jumped to there */
    VECTOR(struct activation) labels;
    bool must_repeat, failed;
    struct steps *steps;
    range_list *ranges;
};

static void add_range(range_list *ranges, struct perfmap_interpreter range) {
    struct perfmap_interpreter *last = ranges->count ? &ranges->items[ranges->count - 1] : NULL;
    if (last && (const char *)last->code + last->size == range.code && last->flags == range.flags &&
        memcmp(&last->function, &range.function, sizeof range.function) == 0 &&
        memcmp(&last->position, &range.position, sizeof range.position) == 0)
        last->size += range.size;
    else if (range.function.place != PERFMAP_WORD_NONE)
        VECTOR_APPEND(*ranges, range);
}

static void describe(const struct walk *walk, uint32_t offset, size_t size,
                     struct activation activation) {
    /* A call site's bytes are looked up for its callers too, whose registers are long gone. */
    activation.bytecode_is_saved |= walk->role.is_call_site;
    steps_add_rules(walk->steps, offset, activation_rules(&activation));
    add_range(walk->ranges,
              (struct perfmap_interpreter){
                  .code = (const void *)(walk->code.start + offset),
                  .size = size,
                  .function = activation_method(&activation),
                  .position = activation_position(&activation, walk->convention),
                  .flags = walk->role.is_call_site ? PERFMAP_INTERPRETER_CALL_SITE : 0,
              });
}

static void jump(struct walk *walk, uint32_t offset, int32_t distance,
                 const struct activation *activation) {
    uint32_t target = offset + (uint32_t)distance;
    if (target >= walk->code.end - walk->code.start)
        return;
    bool changed = true;
    if (walk->label_at[target])
        changed = activation_merge(&walk->labels.items[walk->label_at[target] - 1], activation);
    else if (VECTOR_APPEND(walk->labels, *activation))
        walk->label_at[target] = (uint16_t)walk->labels.count;
    else
        walk->failed = true;
    walk->must_repeat |= changed && target <= offset;
}

static void pass(struct walk *walk) {
    struct activation activation =
        walk->role.enters_method ? activation_entered(walk->convention) : activation_built();
    bool is_reached = true, has_built = false;
    uint32_t offset = 0, size = (uint32_t)(walk->code.end - walk->code.start);
    struct instruction instruction;
    for (; offset < size && instruction_decode((const uint8_t *)walk->code.start + offset,
                                               size - offset, &instruction);
         offset += instruction.length) {
        has_built |= activation.phase == PHASE_BUILT;
        const struct activation *label =
            walk->label_at[offset] ? &walk->labels.items[walk->label_at[offset] - 1] : NULL;
        if (is_reached && label)
            activation_merge(&activation, label);
        else if (!is_reached) /* with no label: another entry, such as for a type of result */
            activation = label ? *label : has_built ? activation_built() : activation_unknown();
        is_reached |= label || has_built;

        struct activation before = activation;
        activation_apply(&activation, &instruction, walk->convention);
        /* A call's bytes also stand for the frame while it waits. */
        enum control control = instruction.control;
        describe(walk, offset, instruction.length, control == CONTROL_CALL ? activation : before);
        if (is_reached && instruction.target != NO_TARGET)
            jump(walk, offset, instruction.target, &activation);
        is_reached &=
            control != CONTROL_JUMP && control != CONTROL_RETURN && control != CONTROL_HALT;
    }
    if (offset < size)
        describe(walk, offset, size - offset, activation_unknown());
}

void codelet_describe(struct span code, struct codelet_role role, struct convention *convention,
                      struct steps *steps, range_list *ranges) {
    size_t size = code.end - code.start;
    range_list found = {0};
    struct walk walk = {code, role, convention, .steps = steps, .ranges = &found};
    walk.label_at = size <= CODELET_SIZE_MAX ? calloc(size, sizeof *walk.label_at) : NULL;
    walk.failed = !walk.label_at;
    do {
        steps_begin(steps);
        found.count = 0;
        walk.must_repeat = false;
        if (!walk.failed)
            pass(&walk);
    } while (walk.must_repeat);
    steps->failed |= walk.failed;
    for (size_t i = 0; i < found.count && !walk.failed; i++)
        add_range(ranges, found.items[i]);
    free(found.items);
    free(walk.labels.items);
    free(walk.label_at);
}

void codelet_describe_call_site(struct span code, struct convention *convention,
                                struct steps *steps, range_list *ranges) {
    struct walk walk = {code, {.is_call_site = true}, convention, .steps = steps, .ranges = ranges};
    steps_begin(steps);
    describe(&walk, 0, code.end - code.start, activation_built());
}

/* The bytecode pointer is saved only in a frame that was built as expected. */
bool codelet_find_convention(struct span method_entry, struct convention *convention) {
    struct steps steps = {0};
    range_list ranges = {0};
    *convention = (struct convention){0};
    for (size_t i = 0; i < COUNT_OF(conventions) && !convention->bytecode_slot; i++) {
        *convention = conventions[i];
        codelet_describe(method_entry, (struct codelet_role){.enters_method = true}, convention,
                         &steps, &ranges);
    }
    free(steps.list.items);
    free(ranges.items);
    return convention->bytecode_slot != 0;
}
