#include "profile/symbols/stack_builder.h"

#include <inttypes.h>

#include "profile/symbols/summary.h"
#include "profile/unwind/unwind.h"

#define DAMAGE_SHOWN 10

struct stack_builder {
    struct process_table *processes;
    struct unwinder *unwinder;
    struct symbolizer *symbolizer;
    struct profile *profile;
    unsigned depth_limit;
    uint64_t cut_stacks;

    struct call_stack frames;
    location_id locations[CALL_STACK_MAX + 1]; /* the thread, then the outermost frame */
    /* The last sample's stack at each depth: the next mostly shares its outer frames. */
    stack_id last_stacks[CALL_STACK_MAX + 1];
    size_t last_depth;
};

struct stack_builder *stack_builder_new(struct process_table *processes, unsigned depth_limit) {
    struct stack_builder *builder = g_new0(struct stack_builder, 1);
    builder->processes = processes;
    builder->unwinder = unwinder_new(processes, depth_limit);
    builder->symbolizer = symbolizer_new(processes);
    builder->depth_limit = depth_limit;
    return builder;
}

void stack_builder_free(struct stack_builder *builder) {
    unwinder_free(builder->unwinder);
    symbolizer_free(builder->symbolizer);
    g_free(builder);
}

void stack_builder_begin(struct stack_builder *builder, struct profile *profile,
                         enum patience patience) {
    builder->profile = profile;
    builder->last_depth = 0;
    unwinder_refresh(builder->unwinder);
    symbolizer_begin(builder->symbolizer, profile, patience);
}

bool stack_builder_would_block(struct stack_builder *builder, const struct sample *sample) {
    return sample->kernel_depth > 0 && !symbolizer_kernel_is_ready(builder->symbolizer);
}

static location_id thread_location(const struct stack_builder *builder,
                                   const struct sample *sample) {
    const char *name = process_table_thread_name(builder->processes, sample->tid, sample->time);
    char number[16];
    if (!name || !*name) {
        g_snprintf(number, sizeof number, ":%d", sample->tid);
        name = sample->tid == 0 ? "swapper" : number;
    }
    return profile_add_named(builder->profile, name, FRAME_THREAD);
}

/* Returns how many locations there are behind the thread's, or 0 if one is pending. */
static size_t locate_frames(struct stack_builder *builder, struct recorded_process *process,
                            uint64_t time) {
    const struct call_stack *frames = &builder->frames;
    size_t count = 0;
    for (size_t i = frames->depth; i-- > 0;) {
        location_id location =
            i < frames->kernel_depth
                ? symbolizer_locate_kernel(builder->symbolizer, frames->frames[i].address)
                : symbolizer_locate(builder->symbolizer, process, time, frames->frames[i].address);
        if (location == LOCATION_PENDING)
            return 0;
        /* Where code has no frame pointers, the walk ends in numbers that are not addresses. */
        if (count > 0 || i <= frames->kernel_depth ||
            profile_location(builder->profile, location)->cause != CAUSE_NOT_MAPPED)
            builder->locations[++count] = location;
    }
    return count;
}

static stack_id intern_stack(struct stack_builder *builder, size_t depth) {
    struct profile *profile = builder->profile;
    size_t shared = 0;
    while (shared < MIN(depth, builder->last_depth) &&
           stack_table_at(&profile->stacks, builder->last_stacks[shared])->top ==
               builder->locations[shared])
        shared++;
    for (size_t i = shared; i < depth; i++)
        builder->last_stacks[i] = profile_push(
            profile, i ? builder->last_stacks[i - 1] : EMPTY_STACK, builder->locations[i]);
    builder->last_depth = depth;
    return builder->last_stacks[depth - 1];
}

bool stack_builder_add(struct stack_builder *builder, const struct sample *sample) {
    struct recorded_process *process =
        process_table_find(builder->processes, sample->pid, sample->time);
    unwind(builder->unwinder, sample, process, &builder->frames);
    size_t count = locate_frames(builder, process, sample->time);
    if (count == 0)
        return false;
    builder->locations[0] = thread_location(builder, sample);
    builder->cut_stacks += count == builder->frames.depth && sample->depth >= builder->depth_limit;
    bool by_period = builder->profile->info.unit != WEIGHT_SAMPLES;
    profile_add_sample(builder->profile, (struct profile_sample){
                                             .time = sample->time,
                                             .weight = by_period ? (double)sample->period : 1,
                                             .stack = intern_stack(builder, count + 1),
                                             .pid = sample->pid,
                                             .tid = sample->tid,
                                         });
    return true;
}

void stack_builder_summarize(struct stack_builder *builder) {
    struct profile *profile = builder->profile;
    note_unnamed_samples(profile);
    g_autoptr(GPtrArray) damage = process_table_take_damage(builder->processes);
    for (guint i = 0; i < MIN(damage->len, DAMAGE_SHOWN); i++)
        profile_note(profile, "%s", (const char *)damage->pdata[i]);
    if (damage->len > DAMAGE_SHOWN)
        profile_note(profile, "and %u more such problems", damage->len - DAMAGE_SHOWN);
    if (builder->cut_stacks > 0)
        profile_note(profile,
                     "%" PRIu64
                     " cut at %u frames: raise kernel.perf_event_max_stack for whole stacks",
                     builder->cut_stacks, builder->depth_limit);
    builder->cut_stacks = 0;
}
