#include "profile/samples/namer.h"

#include <inttypes.h>
#include <string.h>

#include "profile/samples/summary.h"

#define MAX_WARNINGS 10
#define MAX_HIDDEN_CALLERS (STACK_TOP_SIZE / sizeof(uint64_t))

/* A location as the profile knows it. */
struct interned {
    uint64_t innermost_count;
    frame_id frames[];
};

/* One address of the last sample, and the stack up to and with it. */
struct step {
    const struct location *location;
    stack_id stack;
};

struct namer {
    struct symbolizer *symbolizer;
    struct profile *profile;
    GHashTable *interned;     /* by struct location */
    GHashTable *thread_roots; /* stack_id by the name's address */
    unsigned depth_limit;
    uint64_t cut_stacks;
    /* Neighbouring samples share their outer frames, which spares those two hash lookups each. */
    stack_id root;
    size_t known_steps;
    struct step steps[SAMPLE_MAX_DEPTH + MAX_HIDDEN_CALLERS];
    size_t depth;
};

struct namer *namer_new(struct symbolizer *symbolizer, struct profile *profile,
                        unsigned depth_limit) {
    struct namer *namer = g_new0(struct namer, 1);
    namer->depth_limit = depth_limit;
    namer->symbolizer = symbolizer;
    namer->profile = profile;
    namer->interned = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    namer->thread_roots = g_hash_table_new(NULL, NULL);
    return namer;
}

static struct interned *intern(struct namer *namer, const struct location *location) {
    struct interned *interned = g_hash_table_lookup(namer->interned, location);
    if (interned)
        return interned;
    interned = g_malloc0(sizeof *interned + location->frame_count * sizeof(frame_id));
    for (size_t i = 0; i < location->frame_count; i++)
        interned->frames[i] =
            profile_frame(namer->profile, location->frames[i].name, location->frames[i].kind);
    g_hash_table_insert(namer->interned, (gpointer)location, interned);
    return interned;
}

static stack_id push_thread(struct profile *profile, const char *name) {
    return profile_push(profile, EMPTY_STACK, profile_frame(profile, name, FRAME_THREAD));
}

static stack_id thread_root(struct namer *namer, const char *name, pid_t tid) {
    if (!name || !*name) {
        char number[16];
        g_snprintf(number, sizeof number, ":%d", tid);
        return push_thread(namer->profile, tid == 0 ? "swapper" : number);
    }
    stack_id root = GPOINTER_TO_UINT(g_hash_table_lookup(namer->thread_roots, name));
    if (root == EMPTY_STACK) {
        root = push_thread(namer->profile, name);
        g_hash_table_insert(namer->thread_roots, (gpointer)name, GUINT_TO_POINTER(root));
    }
    return root;
}

static void step_into(struct namer *namer, const struct location *location) {
    size_t depth = namer->depth++;
    if (depth < namer->known_steps && namer->steps[depth].location == location)
        return;
    const struct interned *interned = intern(namer, location);
    stack_id stack = depth ? namer->steps[depth - 1].stack : namer->root;
    for (size_t i = location->frame_count; i-- > 0;)
        stack = profile_push(namer->profile, stack, interned->frames[i]);
    namer->steps[depth] = (struct step){location, stack};
    namer->known_steps = depth + 1;
}

static const struct location *locate(struct namer *namer, const struct sample *sample,
                                     uint64_t address) {
    return symbolizer_locate(namer->symbolizer, sample->pid, sample->time, address);
}

/* A walk of frame pointers misses the caller of a function that has not built its frame. That
 * caller may have none either, and so on for as long as the sampled stack lasts. */
static void step_into_hidden_callers(struct namer *namer, const struct sample *sample,
                                     uint64_t address) {
    const struct location *callers[MAX_HIDDEN_CALLERS];
    size_t count = 0;
    uint64_t offset;
    size_t next = sample->kernel_depth + 1U;
    uint64_t walked_caller = next < sample->depth ? sample->addresses[next] : 0;
    for (size_t used = 0;
         sample->stack_top_size - used >= sizeof address &&
         symbolizer_frameless(namer->symbolizer, sample->pid, sample->time, address, &offset) &&
         offset <= sample->stack_top_size - used - sizeof address;
         used += offset + sizeof address) {
        memcpy(&address, sample->stack_top + used + offset, sizeof address);
        /* It has a frame after all, but describes it by the stack pointer. */
        if (address == walked_caller)
            break;
        const struct location *caller = locate(namer, sample, --address);
        if (caller->doubt == DOUBT_NOT_MAPPED)
            break;
        callers[count++] = caller;
        /* Only a binary says where its return address is in the middle of a function. */
        if (caller->frames->kind != FRAME_NATIVE && caller->doubt != DOUBT_NO_SYMBOL)
            break;
    }
    while (count > 0)
        step_into(namer, callers[--count]);
}

void namer_add(struct namer *namer, const struct sample *sample, const char *thread,
               uint64_t weight) {
    stack_id root = thread_root(namer, thread, sample->tid);
    if (root != namer->root)
        namer->known_steps = 0;
    namer->root = root;
    namer->depth = 0;

    /* A return address follows its call, which may be its function's last instruction. */
    for (size_t i = sample->depth; i-- > sample->kernel_depth + 1U;) {
        const struct location *caller = locate(namer, sample, sample->addresses[i] - 1);
        /* Where code has no frame pointers, the walk ends in numbers that are not addresses. */
        if (namer->depth > 0 || caller->doubt != DOUBT_NOT_MAPPED)
            step_into(namer, caller);
    }
    bool ends_in_code = namer->depth + sample->kernel_depth + 1 == sample->depth;
    namer->cut_stacks += ends_in_code && sample->depth >= namer->depth_limit;
    if (sample->depth > sample->kernel_depth) {
        uint64_t ip = sample->addresses[sample->kernel_depth];
        step_into_hidden_callers(namer, sample, ip);
        step_into(namer, locate(namer, sample, ip));
    }
    for (size_t i = sample->kernel_depth; i-- > 0;)
        step_into(namer,
                  symbolizer_locate_kernel(namer->symbolizer, sample->addresses[i] - (i > 0)));

    const struct step *innermost = &namer->steps[namer->depth - 1];
    profile_add_weight(namer->profile, innermost->stack, (double)weight, 1);
    if (innermost->location->naming != NAMING_NAMED)
        intern(namer, innermost->location)->innermost_count++;
}

static void note_warnings(struct namer *namer) {
    const GPtrArray *warnings = symbolizer_warnings(namer->symbolizer);
    for (guint i = 0; i < MIN(warnings->len, MAX_WARNINGS); i++)
        profile_note(namer->profile, "%s", (const char *)warnings->pdata[i]);
    if (warnings->len > MAX_WARNINGS)
        profile_note(namer->profile, "and %u more such problems", warnings->len - MAX_WARNINGS);
}

void namer_finish(struct namer *namer) {
    g_autoptr(GArray) doubts = g_array_new(FALSE, FALSE, sizeof(struct doubtful_samples));
    GHashTableIter each;
    gpointer location, value;
    g_hash_table_iter_init(&each, namer->interned);
    while (g_hash_table_iter_next(&each, &location, &value)) {
        const struct interned *interned = value;
        struct doubtful_samples samples = {location, interned->innermost_count};
        if (samples.count > 0)
            g_array_append_val(doubts, samples);
    }
    summarize_doubts(namer->profile, doubts);
    note_warnings(namer);
    if (namer->cut_stacks > 0)
        profile_note(namer->profile,
                     "%" PRIu64
                     " cut at %u frames: raise kernel.perf_event_max_stack for whole stacks",
                     namer->cut_stacks, namer->depth_limit);
    g_hash_table_unref(namer->interned);
    g_hash_table_unref(namer->thread_roots);
    g_free(namer);
}
