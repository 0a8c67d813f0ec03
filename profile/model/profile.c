#include "profile/model/profile.h"

#include <string.h>

#include "base/text.h"

#define STRING_CHUNK_SIZE (1 << 16)

struct stored_location {
    struct location location;
    struct frame frames[];
};

static guint hash_location(gconstpointer key) {
    const struct location *location = key;
    guint hash = (guint)(location->address ^ location->address >> 32) + location->tier;
    for (uint32_t i = 0; i < location->frame_count; i++)
        hash = (hash * 65599 + location->frames[i].function) * 65599 + location->frames[i].line;
    return hash;
}

static gboolean equal_locations(gconstpointer left, gconstpointer right) {
    const struct location *a = left, *b = right;
    return a->address == b->address && a->module == b->module && a->tier == b->tier &&
           a->cause == b->cause && a->version == b->version && a->frame_count == b->frame_count &&
           memcmp(a->frames, b->frames, a->frame_count * sizeof *a->frames) == 0;
}

/* Their strings are interned. */
static guint hash_labels(gconstpointer key) {
    const struct process_labels *labels = key;
    return g_direct_hash(labels->name) * 961 + g_direct_hash(labels->unit) * 31 +
           g_direct_hash(labels->container);
}

static gboolean equal_labels(gconstpointer left, gconstpointer right) {
    return memcmp(left, right, sizeof(struct process_labels)) == 0;
}

struct profile *profile_new(void) {
    struct profile *profile = g_new(struct profile, 1);
    *profile = (struct profile){
        .notes = g_ptr_array_new_with_free_func(g_free),
        .gaps = g_array_new(FALSE, FALSE, sizeof(struct interval)),
        .samples = g_array_new(FALSE, FALSE, sizeof(struct profile_sample)),
        .locations = g_ptr_array_new_with_free_func(g_free),
        .functions = g_array_new(FALSE, FALSE, sizeof(struct function)),
        .versions = code_versions_new(),
        .labels = g_ptr_array_new_with_free_func(g_free),
        .process_names = g_hash_table_new(NULL, NULL),
        .source_origins = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .strings = g_string_chunk_new(STRING_CHUNK_SIZE),
        .location_ids = g_hash_table_new(hash_location, equal_locations),
        .labels_ids = g_hash_table_new(hash_labels, equal_labels),
    };
    profile_add_labels(profile, (struct process_labels){0});
    stack_table_init(&profile->stacks);
    for (enum frame_kind kind = 0; kind < FRAME_KINDS; kind++)
        profile->function_ids[kind] = g_hash_table_new(g_str_hash, g_str_equal);
    return profile;
}

void profile_free(struct profile *profile) {
    if (!profile)
        return;
    profile_free(profile->base);
    g_free(profile->info.title);
    g_free(profile->info.event);
    g_free(profile->info.host);
    g_ptr_array_unref(profile->notes);
    g_array_unref(profile->gaps);
    g_array_unref(profile->samples);
    stack_table_clear(&profile->stacks);
    g_ptr_array_unref(profile->locations);
    g_array_unref(profile->functions);
    g_array_unref(profile->versions);
    g_ptr_array_unref(profile->labels);
    g_hash_table_unref(profile->labels_ids);
    g_hash_table_unref(profile->process_names);
    g_hash_table_unref(profile->source_origins);
    g_string_chunk_free(profile->strings);
    g_hash_table_unref(profile->location_ids);
    for (enum frame_kind kind = 0; kind < FRAME_KINDS; kind++)
        g_hash_table_unref(profile->function_ids[kind]);
    g_free(profile);
}

function_id profile_add_function(struct profile *profile, const char *name, enum frame_kind kind) {
    GHashTable *ids = profile->function_ids[kind];
    gpointer known;
    if (g_hash_table_lookup_extended(ids, name, NULL, &known))
        return GPOINTER_TO_UINT(known);
    g_autofree char *text = printable(*name ? name : "[no name]");
    if (strcmp(text, name) != 0 && g_hash_table_lookup_extended(ids, text, NULL, &known))
        return GPOINTER_TO_UINT(known);

    char *kept = g_string_chunk_insert(profile->strings, text);
    g_hash_table_insert(ids, kept, GUINT_TO_POINTER(profile->functions->len));
    g_array_append_vals(profile->functions, &(struct function){kept, kept, kind}, 1);
    return profile->functions->len - 1;
}

void profile_rename_function(struct profile *profile, function_id id, const char *name) {
    struct function *function = &g_array_index(profile->functions, struct function, id);
    GHashTable *ids = profile->function_ids[function->kind];
    if (g_hash_table_contains(ids, name))
        return;
    char *kept = g_string_chunk_insert(profile->strings, name);
    function->name = function->symbol = kept;
    g_hash_table_insert(ids, kept, GUINT_TO_POINTER(id));
}

const char *profile_add_string(struct profile *profile, const char *text) {
    return text ? g_string_chunk_insert_const(profile->strings, text) : NULL;
}

location_id profile_add_location(struct profile *profile, const struct location *location) {
    gpointer known;
    if (g_hash_table_lookup_extended(profile->location_ids, location, NULL, &known))
        return GPOINTER_TO_UINT(known);
    size_t frames_size = location->frame_count * sizeof *location->frames;
    struct stored_location *stored = g_malloc(sizeof *stored + frames_size);
    stored->location = *location;
    stored->location.frames = memcpy(stored->frames, location->frames, frames_size);
    g_hash_table_insert(profile->location_ids, stored, GUINT_TO_POINTER(profile->locations->len));
    g_ptr_array_add(profile->locations, stored);
    return profile->locations->len - 1;
}

location_id profile_add_named(struct profile *profile, const char *name, enum frame_kind kind) {
    struct frame frame = {.function = profile_add_function(profile, name, kind)};
    return profile_add_location(profile, &(struct location){.frame_count = 1, .frames = &frame});
}

void profile_name_process(struct profile *profile, pid_t pid, const char *name) {
    gpointer key = GINT_TO_POINTER(pid);
    if (!name || !*name || g_strcmp0(g_hash_table_lookup(profile->process_names, key), name) == 0)
        return;
    g_autofree char *text = printable(name);
    g_hash_table_insert(profile->process_names, key, (gpointer)profile_add_string(profile, text));
}

static const char *add_label(struct profile *profile, const char *label) {
    g_autofree char *text = label && *label ? printable(label) : NULL;
    return profile_add_string(profile, text);
}

labels_id profile_add_labels(struct profile *profile, struct process_labels labels) {
    labels =
        (struct process_labels){add_label(profile, labels.name), add_label(profile, labels.unit),
                                add_label(profile, labels.container)};
    gpointer known;
    if (g_hash_table_lookup_extended(profile->labels_ids, &labels, NULL, &known))
        return GPOINTER_TO_UINT(known);
    struct process_labels *stored = g_memdup2(&labels, sizeof labels);
    g_hash_table_insert(profile->labels_ids, stored, GUINT_TO_POINTER(profile->labels->len));
    g_ptr_array_add(profile->labels, stored);
    return profile->labels->len - 1;
}

struct process_labels profile_labels(const struct profile *profile,
                                     const struct profile_sample *sample) {
    struct process_labels labels = *(struct process_labels *)profile->labels->pdata[sample->labels];
    if (!labels.name)
        labels.name = g_hash_table_lookup(profile->process_names, GINT_TO_POINTER(sample->pid));
    return labels;
}

stack_id profile_push(struct profile *profile, stack_id caller, location_id location) {
    return stack_table_push(&profile->stacks, caller, location);
}

void profile_add_sample(struct profile *profile, struct profile_sample sample) {
    if (sample.stack == EMPTY_STACK)
        sample.stack = profile_push(profile, EMPTY_STACK,
                                    profile_add_named(profile, UNKNOWN_FRAME_NAME, FRAME_UNNAMED));
    g_array_append_val(profile->samples, sample);

    double count = profile_sample_count(profile, &sample);
    function_id innermost = profile_top(profile, sample.stack)->frames->function;
    enum frame_kind kind = profile_function(profile, innermost)->kind;
    bool is_unnamed = kind == FRAME_UNNAMED || (sample.unnamed_function && kind != FRAME_AMBIGUOUS);
    profile->totals.weight += sample.weight;
    profile->totals.samples += count;
    profile->totals.unnamed += is_unnamed ? count : 0;
    profile->totals.incomplete += sample.is_incomplete ? count : 0;
    profile->totals.ambiguous += kind == FRAME_AMBIGUOUS ? count : 0;
    profile->totals.unnamed_weight += is_unnamed ? sample.weight : 0;
    profile->totals.incomplete_weight += sample.is_incomplete ? sample.weight : 0;
    profile->totals.ambiguous_weight += kind == FRAME_AMBIGUOUS ? sample.weight : 0;
}

void profile_drop_code(struct profile *profile) {
    profile->info.without_source = true;
    for (version_id id = 1; id <= profile->versions->len; id++)
        g_clear_pointer(&profile_version(profile, id)->code, g_bytes_unref);
}

void profile_drop_addresses(struct profile *profile) {
    profile->info.without_source = true;
    g_array_set_size(profile->versions, 0);
    g_autoptr(GPtrArray) locations = profile->locations;
    profile->locations = g_ptr_array_new_with_free_func(g_free);
    g_hash_table_remove_all(profile->location_ids);

    struct stack_table stacks = profile->stacks;
    stack_table_init(&profile->stacks);
    g_autofree stack_id *new_id = g_new0(stack_id, stacks.stacks->len);
    for (stack_id id = 1; id < stacks.stacks->len; id++) {
        const struct stack *stack = stack_table_at(&stacks, id);
        struct location *top = locations->pdata[stack->top];
        top->address = 0;
        top->version = NO_VERSION;
        new_id[id] =
            profile_push(profile, new_id[stack->caller], profile_add_location(profile, top));
    }
    stack_table_clear(&stacks);
    for (guint i = 0; i < profile->samples->len; i++) {
        stack_id *stack = &g_array_index(profile->samples, struct profile_sample, i).stack;
        *stack = new_id[*stack];
    }
}

void profile_note(struct profile *profile, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *note = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text = printable(note);
    if (!g_ptr_array_find_with_equal_func(profile->notes, text, g_str_equal, NULL))
        g_ptr_array_add(profile->notes, g_steal_pointer(&text));
}

char *kind_of_note(const char *note) {
    GString *kind = g_string_new(NULL);
    for (const char *at = strstr(note, ": ") ?: note; *at; at++)
        if (!g_ascii_isdigit(*at))
            g_string_append_c(kind, *at);
    return g_string_free(kind, FALSE);
}

static int heavier_first(gconstpointer left, gconstpointer right) {
    const struct weighed_version *a = left, *b = right;
    return (a->weight < b->weight) - (a->weight > b->weight);
}

GArray *profile_hottest_versions(const struct profile *profile) {
    g_autofree double *weights = g_new0(double, profile->versions->len + 1);
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        weights[profile_top(profile, sample->stack)->version] += sample->weight;
    }
    GArray *hottest = g_array_new(FALSE, FALSE, sizeof(struct weighed_version));
    for (version_id id = 1; id <= profile->versions->len; id++)
        if (weights[id] > 0)
            g_array_append_vals(hottest, &(struct weighed_version){id, weights[id]}, 1);
    g_array_sort(hottest, heavier_first);
    return hottest;
}
