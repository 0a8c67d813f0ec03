/* Frames as perf, bpftrace and bcc print them. They get the names and kinds that the symbolizer
 * would give, as far as the text has the information. */
#pragma once

#include "base/text.h"
#include "profile/formats/text/lines.h"

enum code_origin {
    ORIGIN_UNKNOWN,
    ORIGIN_FILE,
    ORIGIN_KERNEL,
    ORIGIN_PERF_MAP,
    ORIGIN_GENERATED, /* an image, an injected jitdump, or memory without a perf map */
};
#define CODE_ORIGINS (ORIGIN_GENERATED + 1)

struct text_frame {
    uint64_t address;        /* 0 if not printed; perf may print an offset into the module */
    char *symbol;            /* the frame's whole text until it is split; then NULL if unnamed */
    const char *module;      /* NULL if not printed */
    enum code_origin origin; /* set by the split, unless a reader knows it to be the kernel */
    bool inlined;
};

/* The "(" of what may be a closing "(MODULE)", or NULL. */
char *find_module(const char *text);

/* The "+" of a "+0x1f" that stands right before `end`, or NULL. */
char *find_offset(const char *text, const char *end);

/* Splits "SYMBOL+0x1f (MODULE)". Without the offset, only `expect_module` tells a module from the
 * end of a name. */
void text_frame_split(struct text_frame *frame, bool expect_module);

typedef struct text_stack {
    GArray *frames; /* innermost first */
    GStringChunk *strings;
} TextStack;

struct text_stack *text_stack_new(void);
void text_stack_free(struct text_stack *stack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TextStack, text_stack_free)

void text_stack_clear(struct text_stack *stack);

/* Adds the next caller, with a copy of the text. The pointer lasts until the next is added. */
struct text_frame *text_stack_add(struct text_stack *stack, const char *text);

static inline struct text_frame *text_stack_at(const struct text_stack *stack, guint index) {
    return &g_array_index(stack->frames, struct text_frame, index);
}

/* For tools that do not say which frames are the kernel's: marks the outermost that is known to be,
 * and all that it called. Returns whether there is one. */
bool text_stack_find_kernel(struct text_stack *stack);

/* The location of each symbol that one profile has met. Most symbols come again and again. */
typedef struct frame_cache {
    GHashTable *by_symbol[CODE_ORIGINS];
} FrameCache;

struct frame_cache *frame_cache_new(void);
void frame_cache_free(struct frame_cache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FrameCache, frame_cache_free)

/* Calls `add` for a symbol that is new. That may change the symbol's text. */
typedef location_id frame_adder(struct profile *profile, const struct text_frame *frame);
location_id frame_cache_locate(struct frame_cache *cache, struct profile *profile,
                               const struct text_frame *frame, frame_adder *add);

stack_id text_stack_push(const struct text_stack *stack, struct profile *profile,
                         struct frame_cache *cache, stack_id caller);

/* The root of a stack. An empty name gives EMPTY_STACK. */
stack_id push_thread(struct profile *profile, const char *name);

/* For a name that came from a perf map or a jitdump. */
location_id add_published_name(struct profile *profile, const char *name);
