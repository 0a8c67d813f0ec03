/* Unwinds and names samples, and adds them to a profile. */
#pragma once

#include "profile/symbols/symbolizer.h"
#include "profile/unwind/unwind.h"

struct unwound_sample {
    uint64_t time;
    uint64_t period;
    pid_t pid;
    pid_t tid;
    uint64_t cgroup;
    enum thread_state state;
    struct call_stack stack;
};

/* The table must outlive the builder. */
struct stack_builder *stack_builder_new(struct process_table *processes);
void stack_builder_free(struct stack_builder *builder);

/* As symbolizer_begin. */
void stack_builder_begin(struct stack_builder *builder, struct profile *profile,
                         enum patience patience);

/* The result lasts until the next call. */
const struct unwound_sample *stack_builder_unwind(struct stack_builder *builder,
                                                  const struct sample *sample);

/* Whether adding the sample would have to wait for symbols, which other threads now read. */
bool stack_builder_would_block(struct stack_builder *builder, const struct unwound_sample *sample);

/* False, and nothing is added, if one of its names is pending. */
bool stack_builder_add_unwound(struct stack_builder *builder, const struct unwound_sample *sample);

/* As symbolizer_keep_compilations. */
void stack_builder_keep_compilations(struct stack_builder *builder);

/* Completes the profile, and notes what is wrong with its samples. Begin again before the next. */
void stack_builder_summarize(struct stack_builder *builder);
