/* A profile in memory: what readers and the sampler fill, and what reports are written from.
 * Frames and stacks are interned, so a repeated stack costs no memory. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "profile/stacks/frame.h"

/* Both count from 0, in the order of first use. A stack's id is above its caller's. */
typedef uint32_t frame_id;
typedef uint32_t stack_id;
#define EMPTY_STACK ((stack_id)0)

enum weight_unit {
    WEIGHT_SAMPLES,     /* each sample weighs 1 */
    WEIGHT_NANOSECONDS, /* its period, for cpu-clock and task-clock */
    WEIGHT_EVENTS,      /* its period, for cycles and the like */
};

/* Whoever fills the profile sets what it knows. The profile g_frees the strings. */
struct profile_info {
    char *title; /* the command, or the input's name */
    char *event; /* such as "cpu-clock" */
    enum weight_unit unit;
    uint64_t sample_ns; /* with WEIGHT_SAMPLES: the processor time that each stands for */
    uint64_t lost_samples;
    uint64_t start_unix_ns;
    uint64_t duration_ns;
    bool kinds_marked; /* folded stacks say _[k], _[j] and _[i] */
};

/* A frame on top of a shorter stack, with the samples that ended there. Weights are exact up to
 * 2^53; they are doubles because folded stacks may have fractions. */
struct stack {
    stack_id caller;
    frame_id frame;
    double weight;
    double samples;
};

struct profile_totals {
    double weight;
    double samples;
    double unnamed;   /* samples whose innermost frame is unnamed */
    double ambiguous; /* or ambiguous */
};

typedef struct profile Profile; /* for g_autoptr */
struct profile *profile_new(void);
void profile_free(struct profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

struct profile_info *profile_info(struct profile *profile);

/* Takes any bytes, and copies them: control characters and invalid UTF-8 become \xNN. This hashes
 * the name, so a hot caller keeps the id. */
frame_id profile_frame(struct profile *profile, const char *name, enum frame_kind kind);

/* Does nothing if another frame of its kind has that name, which must be a part of the old one. */
void profile_rename_frame(struct profile *profile, frame_id id, const char *name);

/* Builds a stack from EMPTY_STACK inwards, and then adds samples to it. */
stack_id profile_push(struct profile *profile, stack_id caller, frame_id frame);
void profile_add_weight(struct profile *profile, stack_id stack, double weight, double samples);

/* A line for the closing summary and the page: what is amiss, and what would mend it. A repeated
 * note is kept once. */
void profile_note(struct profile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Reading. Pointers last until the profile next changes. */
const struct profile_info *profile_get_info(const struct profile *profile);
const struct profile_totals *profile_totals(const struct profile *profile);
const GPtrArray *profile_notes(const struct profile *profile);
uint32_t profile_frame_count(const struct profile *profile);
uint32_t profile_stack_count(const struct profile *profile); /* EMPTY_STACK is one of them */
const struct frame *profile_frame_at(const struct profile *profile, frame_id frame);
const struct stack *profile_stack_at(const struct profile *profile, stack_id stack);
