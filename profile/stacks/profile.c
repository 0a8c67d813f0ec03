#include "profile/stacks/profile.h"

#include "profile/stacks/spelling.h"

enum {
    FIRST_SLOT_BITS = 10
};

struct profile {
    struct profile_info info;
    struct profile_totals totals;
    GPtrArray *notes;

    GStringChunk *names;
    GArray *frames;
    GHashTable *frame_by_name[FRAME_KINDS];

    /* Each frame of each sample looks a stack up, so this table is open-addressed and 4 bytes a
     * slot. It is at most half full, and EMPTY_STACK marks a free slot. */
    GArray *stacks;
    stack_id *slots;
    unsigned slot_bits;
};

struct profile *profile_new(void) {
    struct profile *profile = g_new0(struct profile, 1);
    profile->notes = g_ptr_array_new_with_free_func(g_free);
    profile->names = g_string_chunk_new(1 << 16);
    profile->frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    for (int kind = 0; kind < FRAME_KINDS; kind++)
        profile->frame_by_name[kind] = g_hash_table_new(g_str_hash, g_str_equal);
    profile->stacks = g_array_new(FALSE, TRUE, sizeof(struct stack));
    g_array_set_size(profile->stacks, 1);
    profile->slot_bits = FIRST_SLOT_BITS;
    profile->slots = g_new0(stack_id, (size_t)1 << profile->slot_bits);
    return profile;
}

void profile_free(struct profile *profile) {
    if (!profile)
        return;
    g_free(profile->info.title);
    g_free(profile->info.event);
    g_ptr_array_unref(profile->notes);
    g_string_chunk_free(profile->names);
    g_array_unref(profile->frames);
    for (int kind = 0; kind < FRAME_KINDS; kind++)
        g_hash_table_unref(profile->frame_by_name[kind]);
    g_array_unref(profile->stacks);
    g_free(profile->slots);
    g_free(profile);
}

frame_id profile_frame(struct profile *profile, const char *name, enum frame_kind kind) {
    GHashTable *known = profile->frame_by_name[kind];
    gpointer found;
    if (g_hash_table_lookup_extended(known, name, NULL, &found))
        return GPOINTER_TO_UINT(found);
    g_autofree char *text = spell_as_text(*name ? name : "[no name]");
    if (g_hash_table_lookup_extended(known, text, NULL, &found))
        return GPOINTER_TO_UINT(found);

    frame_id id = profile->frames->len;
    char *kept = g_string_chunk_insert(profile->names, text);
    struct frame frame = {kept, kind};
    g_array_append_val(profile->frames, frame);
    g_hash_table_insert(known, kept, GUINT_TO_POINTER(id));
    return id;
}

void profile_rename_frame(struct profile *profile, frame_id id, const char *name) {
    struct frame *frame = &g_array_index(profile->frames, struct frame, id);
    GHashTable *known = profile->frame_by_name[frame->kind];
    if (g_hash_table_contains(known, name))
        return;
    char *kept = g_string_chunk_insert(profile->names, name);
    frame->name = kept;
    g_hash_table_insert(known, kept, GUINT_TO_POINTER(id));
}

/* The slot that holds this stack, or the free one where it belongs. */
static stack_id *find_slot(const struct profile *profile, stack_id caller, frame_id frame) {
    uint64_t hash = ((uint64_t)caller << 32 | frame) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    size_t mask = ((size_t)1 << profile->slot_bits) - 1;
    for (size_t i = hash >> (64 - profile->slot_bits);; i = (i + 1) & mask) {
        stack_id *slot = &profile->slots[i];
        const struct stack *stack = profile_stack_at(profile, *slot);
        if (*slot == EMPTY_STACK || (stack->caller == caller && stack->frame == frame))
            return slot;
    }
}

static void grow_slots(struct profile *profile) {
    g_free(profile->slots);
    profile->slots = g_new0(stack_id, (size_t)1 << ++profile->slot_bits);
    for (stack_id id = 1; id < profile->stacks->len; id++) {
        const struct stack *stack = profile_stack_at(profile, id);
        *find_slot(profile, stack->caller, stack->frame) = id;
    }
}

stack_id profile_push(struct profile *profile, stack_id caller, frame_id frame) {
    stack_id *slot = find_slot(profile, caller, frame);
    if (*slot != EMPTY_STACK)
        return *slot;
    stack_id id = *slot = profile->stacks->len;
    struct stack stack = {.caller = caller, .frame = frame};
    g_array_append_val(profile->stacks, stack);
    if (id >> (profile->slot_bits - 1))
        grow_slots(profile);
    return id;
}

void profile_add_weight(struct profile *profile, stack_id stack, double weight, double samples) {
    if (stack == EMPTY_STACK)
        stack =
            profile_push(profile, stack, profile_frame(profile, UNKNOWN_FRAME_NAME, FRAME_UNNAMED));
    struct stack *innermost = &g_array_index(profile->stacks, struct stack, stack);
    innermost->weight += weight;
    innermost->samples += samples;
    profile->totals.weight += weight;
    profile->totals.samples += samples;
    enum frame_kind kind = profile_frame_at(profile, innermost->frame)->kind;
    if (kind == FRAME_UNNAMED)
        profile->totals.unnamed += samples;
    else if (kind == FRAME_AMBIGUOUS)
        profile->totals.ambiguous += samples;
}

void profile_note(struct profile *profile, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text = spell_as_text(note);
    if (!g_ptr_array_find_with_equal_func(profile->notes, text, g_str_equal, NULL))
        g_ptr_array_add(profile->notes, g_steal_pointer(&text));
}

struct profile_info *profile_info(struct profile *profile) {
    return &profile->info;
}

const struct profile_info *profile_get_info(const struct profile *profile) {
    return &profile->info;
}

const struct profile_totals *profile_totals(const struct profile *profile) {
    return &profile->totals;
}

const GPtrArray *profile_notes(const struct profile *profile) {
    return profile->notes;
}

uint32_t profile_frame_count(const struct profile *profile) {
    return profile->frames->len;
}

uint32_t profile_stack_count(const struct profile *profile) {
    return profile->stacks->len;
}

const struct frame *profile_frame_at(const struct profile *profile, frame_id frame) {
    return &g_array_index(profile->frames, struct frame, frame);
}

const struct stack *profile_stack_at(const struct profile *profile, stack_id stack) {
    return &g_array_index(profile->stacks, struct stack, stack);
}
