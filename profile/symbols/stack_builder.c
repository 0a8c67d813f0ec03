#include "profile/symbols/stack_builder.h"

#include <string.h>

#include "profile/process/cgroup_owners.h"
#include "profile/process/threads.h"
#include "profile/symbols/interpreted_frames.h"
#include "profile/symbols/source_origins.h"
#include "profile/symbols/summary.h"
#include "profile/symbols/thread_frames.h"

#define DAMAGE_SHOWN 10
#define LAST_SAMPLES 31
/* The thread, "[incomplete]", for each frame its code and the function that it interprets, and
 * "[preempted]". */
#define LOCATIONS_MAX (3 + 2 * CALL_STACK_MAX)

struct stack_builder {
    struct process_table *processes;
    struct unwinder *unwinder;
    struct symbolizer *symbolizer;
    struct profile *profile;
    struct stack_faults faults;
    struct interpreted_frames interpreted;

    struct unwound_sample unwound;
    location_id locations[LOCATIONS_MAX]; /* the outermost first */
    size_t depth;
    /* By tid. A thread's next sample mostly shares the outer frames of its last. */
    struct last_sample {
        size_t depth;
        struct {
            location_id top;
            stack_id stack;
        } levels[LOCATIONS_MAX];
    } last_samples[LAST_SAMPLES];
};

struct stack_builder *stack_builder_new(struct process_table *processes) {
    struct stack_builder *builder = g_new0(struct stack_builder, 1);
    builder->processes = processes;
    builder->unwinder = unwinder_new(processes);
    builder->symbolizer = symbolizer_new(processes);
    return builder;
}

void stack_builder_free(struct stack_builder *builder) {
    unwinder_free(builder->unwinder);
    symbolizer_free(builder->symbolizer);
    stack_faults_clear(&builder->faults);
    g_free(builder);
}

void stack_builder_begin(struct stack_builder *builder, struct profile *profile,
                         enum patience patience) {
    if (builder->profile)
        memset(&builder->interpreted, 0, sizeof builder->interpreted);
    builder->profile = profile;
    for (size_t i = 0; i < LAST_SAMPLES; i++)
        builder->last_samples[i].depth = 0;
    unwinder_refresh(builder->unwinder);
    symbolizer_begin(builder->symbolizer, profile, patience);
}

const struct unwound_sample *stack_builder_unwind(struct stack_builder *builder,
                                                  const struct sample *sample) {
    struct unwound_sample *unwound = &builder->unwound;
    unwound->time = sample->time;
    unwound->period = sample->period;
    unwound->pid = sample->pid;
    unwound->tid = sample->tid;
    unwound->cgroup = sample->cgroup;
    unwound->state = sample->state;
    unwind(builder->unwinder, sample,
           process_table_find(builder->processes, sample->pid, sample->time), &unwound->stack);
    return unwound;
}

bool stack_builder_would_block(struct stack_builder *builder, const struct unwound_sample *sample) {
    const struct call_stack *stack = &sample->stack;
    bool blocks = stack->kernel_depth > 0 && !symbolizer_kernel_is_ready(builder->symbolizer);
    const struct recorded_process *process =
        process_table_find(builder->processes, sample->pid, sample->time);
    for (const struct stack_frame *frame = stack->frames + stack->kernel_depth;
         frame < stack->frames + stack->depth; frame++)
        if (!(frame->flags & STACK_FRAME_CALL_SITE))
            blocks |=
                !symbolizer_is_ready(builder->symbolizer, process, sample->time, frame->address);
    return blocks;
}

static void append(struct stack_builder *builder, location_id location) {
    builder->locations[builder->depth++] = location;
}

/* Each frame of HotSpot's interpreter runs a method, whether or not the agent has said which. Where
 * it has, code without a method has no frame, as at the end of a return. */
static bool hides_function(const struct stack_builder *builder,
                           const struct recorded_process *process, location_id code) {
    const struct profile *profile = builder->profile;
    return process && process->is_jvm && !process->shows_functions &&
           profile_function(profile, profile_location(profile, code)->frames->function)->kind ==
               FRAME_INTERPRETER;
}

/* Appends the user's frames. False if a name is pending. Sets `unnamed` to why the function of some
 * interpreted frame is unknown. */
static bool locate_user_frames(struct stack_builder *builder, const struct unwound_sample *sample,
                               enum cause *unnamed) {
    struct recorded_process *process =
        process_table_find(builder->processes, sample->pid, sample->time);
    const struct call_stack *stack = &sample->stack;
    size_t outermost = builder->depth;
    for (size_t i = stack->depth; i-- > stack->kernel_depth;) {
        const struct stack_frame *frame = &stack->frames[i];
        bool has_function = frame->flags & STACK_FRAME_HAS_FUNCTION;
        if (has_function) {
            process->shows_functions = true;
            location_id function = locate_interpreted(&builder->interpreted, builder->profile,
                                                      process, sample->time, frame);
            *unnamed = profile_location(builder->profile, function)->cause ?: *unnamed;
            append(builder, function);
            if (frame->flags & STACK_FRAME_CALL_SITE)
                continue;
        }
        location_id code =
            symbolizer_locate(builder->symbolizer, process, sample->time, frame->address);
        if (code == LOCATION_PENDING)
            return false;
        if (i == 0 && sample->state == THREAD_RUNNING)
            code = symbolizer_locate_running(builder->symbolizer, process, sample->time,
                                             frame->address, code);
        if (!has_function && hides_function(builder, process, code))
            *unnamed = CAUSE_FUNCTION_NOT_READ;
        /* Where code has no frame pointers, a chain ends in numbers that are not addresses. */
        if (builder->depth > outermost || i == stack->kernel_depth ||
            profile_location(builder->profile, code)->cause != CAUSE_NOT_MAPPED)
            append(builder, code);
    }
    return true;
}

static bool locate_kernel_frames(struct stack_builder *builder, const struct call_stack *stack) {
    for (size_t i = stack->kernel_depth; i-- > 0;) {
        location_id code = symbolizer_locate_kernel(builder->symbolizer, stack->frames[i].address);
        if (code == LOCATION_PENDING)
            return false;
        append(builder, code);
    }
    return true;
}

static stack_id intern_stack(struct stack_builder *builder, pid_t tid) {
    struct last_sample *last = &builder->last_samples[(unsigned)tid % LAST_SAMPLES];
    stack_id stack = EMPTY_STACK;
    for (size_t i = 0; i < builder->depth; i++) {
        if (i >= last->depth || last->levels[i].top != builder->locations[i]) {
            last->levels[i].top = builder->locations[i];
            last->levels[i].stack = profile_push(builder->profile, stack, builder->locations[i]);
            last->depth = i + 1;
        }
        stack = last->levels[i].stack;
    }
    return stack;
}

/* The kernel's chain leads past a page that it could not copy, but not out of the first function
 * of glibc's threads, which has no frame pointer. Only clone calls that. */
static bool is_start_of_thread(const struct profile *profile, location_id id) {
    const struct location *location = profile_location(profile, id);
    const char *name = profile_function(profile, location->frames->function)->name;
    return strcmp(name, "start_thread") == 0 && location->module &&
           strstr(location->module, "/libc.so");
}

static labels_id labels_of(struct stack_builder *builder, const struct unwound_sample *sample) {
    const struct process_table *processes = builder->processes;
    if (!process_table_recording(processes)->clock.live)
        return 0;
    struct cgroup_owner owner =
        cgroup_owners_find(process_table_cgroups(processes), sample->cgroup);
    const char *name = threads_name_at(process_table_threads(processes), sample->pid, sample->time);
    return profile_add_labels(builder->profile,
                              (struct process_labels){name, owner.unit, owner.container});
}

bool stack_builder_add_unwound(struct stack_builder *builder, const struct unwound_sample *sample) {
    struct profile *profile = builder->profile;
    const struct call_stack *stack = &sample->stack;
    bool is_incomplete = stack_is_incomplete(stack->end);
    size_t outermost = builder->depth = 1 + (size_t)is_incomplete;
    enum cause unnamed = CAUSE_NONE;
    location_id first_new = profile->locations->len;
    bool is_located = locate_user_frames(builder, sample, &unnamed);
    if (first_new < profile->locations->len && !profile->info.is_windowed)
        add_source_origins(profile, first_new,
                           process_table_find(builder->processes, sample->pid, sample->time));
    if (!is_located || !locate_kernel_frames(builder, stack))
        return false;
    if (sample->state == THREAD_PREEMPTED)
        append(builder, profile_add_named(profile, PREEMPTED_FRAME_NAME, FRAME_KERNEL));
    else if (stack->end == STACK_NOT_TAKEN)
        append(builder, profile_add_named(profile, "[blocked]", FRAME_KERNEL));
    builder->locations[0] =
        locate_thread(profile, builder->processes, sample->pid, sample->tid, sample->time);
    if (stack->end == STACK_NOT_COPIED && builder->depth > outermost &&
        is_start_of_thread(profile, builder->locations[outermost])) {
        is_incomplete = false;
        memmove(builder->locations + 1, builder->locations + outermost,
                (builder->depth-- - outermost) * sizeof *builder->locations);
    }
    if (is_incomplete) {
        builder->locations[1] = profile_add_named(profile, INCOMPLETE_FRAME_NAME, FRAME_INCOMPLETE);
        stack_faults_add(
            &builder->faults, stack->end,
            profile_location(profile, builder->locations[MIN(outermost, builder->depth - 1)]));
    }
    builder->faults.skipping_callers += stack->skips_caller;
    profile->info.stacks_unwound |= stack->end != STACK_UNCHECKED && stack->end != STACK_CHAIN_CUT;
    bool is_waiting = sample->state != THREAD_RUNNING;
    bool by_period = profile->info.unit != WEIGHT_SAMPLES;
    profile_add_sample(profile, (struct profile_sample){
                                    .time = sample->time - (is_waiting ? sample->period : 0),
                                    .weight = by_period ? (double)sample->period : 1,
                                    .stack = intern_stack(builder, sample->tid),
                                    .pid = sample->pid,
                                    .tid = sample->tid,
                                    .labels = labels_of(builder, sample),
                                    .unnamed_function = (uint8_t)unnamed,
                                    .is_incomplete = is_incomplete,
                                    .is_waiting = is_waiting,
                                });
    return true;
}

void stack_builder_keep_compilations(struct stack_builder *builder) {
    symbolizer_keep_compilations(builder->symbolizer);
}

void stack_builder_summarize(struct stack_builder *builder) {
    struct profile *profile = builder->profile;
    symbolizer_end(builder->symbolizer);
    note_unnamed_samples(profile);
    note_stack_faults(profile, &builder->faults);
    stack_faults_clear(&builder->faults);
    g_autoptr(GPtrArray) damage = process_table_take_damage(builder->processes);
    for (guint i = 0; i < MIN(damage->len, DAMAGE_SHOWN); i++)
        profile_note(profile, "%s", (const char *)damage->pdata[i]);
    if (damage->len > DAMAGE_SHOWN)
        profile_note(profile, "and %u more such problems", damage->len - DAMAGE_SHOWN);
}
