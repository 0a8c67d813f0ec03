#include "profile/symbols/summary.h"

#include <inttypes.h>

#define FILES_SHOWN 3

/* The samples that have no single name for one cause. */
struct tally {
    enum cause cause;
    enum frame_kind kind;
    uint64_t samples;
    GHashTable *by_module; /* counts; the profile has each path once */
};

static size_t count_in(GHashTable *counts, gconstpointer key) {
    return GPOINTER_TO_SIZE(g_hash_table_lookup(counts, key));
}

static size_t count(GHashTable *counts, gconstpointer key, size_t more) {
    size_t total = count_in(counts, key) + more;
    g_hash_table_insert(counts, (gpointer)key, GSIZE_TO_POINTER(total));
    return total;
}

static int most_samples_first(gconstpointer left, gconstpointer right) {
    const struct tally *a = left, *b = right;
    return (a->samples < b->samples) - (a->samples > b->samples);
}

static int busiest_module_first(gconstpointer left, gconstpointer right, gpointer by_module) {
    size_t a = count_in(by_module, left), b = count_in(by_module, right);
    return (a < b) - (a > b) ?: g_strcmp0(left, right);
}

static void note_tally(struct profile *profile, const struct tally *tally) {
    g_autoptr(GList) modules = g_list_sort_with_data(g_hash_table_get_keys(tally->by_module),
                                                     busiest_module_first, tally->by_module);
    g_autoptr(GString) where = g_string_new(NULL);
    GList *each = modules;
    for (int shown = 0; each && shown < FILES_SHOWN; shown++, each = each->next)
        g_string_append_printf(where, "%s%s", shown ? ", " : " in ", (const char *)each->data);
    if (each)
        g_string_append_printf(where, " and %u more", g_list_length(each));
    const char *remedy = profile->info.sampled_live ? cause_remedy_under_record(tally->cause)
                                                    : cause_remedy(tally->cause);
    profile_note(profile, "%" PRIu64 " %s%s: %s%s%s", tally->samples, frame_kind_name(tally->kind),
                 where->str, cause_text(tally->cause), *remedy ? "; " : "", remedy);
}

static struct tally *tally_for(GArray *tallies, enum cause cause, enum frame_kind kind) {
    for (guint i = 0; i < tallies->len; i++) {
        struct tally *tally = &g_array_index(tallies, struct tally, i);
        if (tally->cause == cause && tally->kind == kind)
            return tally;
    }
    g_array_append_vals(tallies, &(struct tally){cause, kind, 0, g_hash_table_new(NULL, NULL)}, 1);
    return &g_array_index(tallies, struct tally, tallies->len - 1);
}

/* "THREAD (pid PID)", where no file can be blamed. One thread's name stands for the process. */
static const char *process_label(struct profile *profile, GHashTable *labels,
                                 const struct profile_sample *sample) {
    const char *label = g_hash_table_lookup(labels, GINT_TO_POINTER(sample->pid));
    if (label)
        return label;
    stack_id root = sample->stack;
    while (stack_table_at(&profile->stacks, root)->caller)
        root = stack_table_at(&profile->stacks, root)->caller;
    function_id thread = profile_top(profile, root)->frames->function;
    g_autofree char *text =
        g_strdup_printf("%s (pid %d)", profile_function(profile, thread)->name, sample->pid);
    label = profile_add_string(profile, text);
    g_hash_table_insert(labels, GINT_TO_POINTER(sample->pid), (gpointer)label);
    return label;
}

void note_unnamed_samples(struct profile *profile) {
    g_autoptr(GArray) tallies = g_array_new(FALSE, FALSE, sizeof(struct tally));
    g_autoptr(GHashTable) labels = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        const struct location *top = profile_top(profile, sample->stack);
        if (top->cause) {
            enum frame_kind kind = profile_function(profile, top->frames->function)->kind;
            struct tally *tally = tally_for(tallies, top->cause, kind);
            tally->samples++;
            if (top->module)
                count(tally->by_module, top->module, 1);
            else if (top->cause == CAUSE_NOTHING_PUBLISHED && profile->info.sampled_live)
                count(tally->by_module, process_label(profile, labels, sample), 1);
        } else if (sample->unnamed_function) {
            tally_for(tallies, sample->unnamed_function, FRAME_UNNAMED)->samples++;
        }
    }
    g_array_sort(tallies, most_samples_first);
    for (guint i = 0; i < tallies->len; i++) {
        note_tally(profile, &g_array_index(tallies, struct tally, i));
        g_hash_table_unref(g_array_index(tallies, struct tally, i).by_module);
    }
}

void stack_faults_add(struct stack_faults *faults, enum stack_end end,
                      const struct location *last) {
    faults->stops[end] = faults->stops[end] ?: g_hash_table_new(NULL, NULL);
    count(faults->stops[end], last, 1);
}

void stack_faults_clear(struct stack_faults *faults) {
    for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
        g_clear_pointer(&faults->stops[end], g_hash_table_unref);
    faults->skipping_callers = 0;
}

/* The incomplete stacks of one cause, and the function in which the most of them stop. */
struct stops {
    enum stack_end end;
    size_t samples;
    size_t most;
    const char *function;
    const char *file; /* or NULL */
};

static struct stops sum_stops(const struct profile *profile, enum stack_end end,
                              GHashTable *by_location) {
    struct stops stops = {.end = end};
    g_autoptr(GHashTable) by_function = g_hash_table_new(NULL, NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, by_location);
    for (gpointer key, samples; g_hash_table_iter_next(&each, &key, &samples);) {
        const struct location *location = key;
        const struct function *function =
            profile_function(profile, location->frames[location->frame_count - 1].function);
        stops.samples += GPOINTER_TO_SIZE(samples);
        size_t here = count(by_function, function, GPOINTER_TO_SIZE(samples));
        if (here > stops.most ||
            (here == stops.most && g_strcmp0(function->name, stops.function) < 0))
            stops = (struct stops){end, stops.samples, here, function->name,
                                   function->kind == FRAME_NATIVE ? location->module : NULL};
    }
    return stops;
}

static int most_stops_first(gconstpointer left, gconstpointer right) {
    const struct stops *a = left, *b = right;
    return (a->samples < b->samples) - (a->samples > b->samples);
}

void note_stack_faults(struct profile *profile, const struct stack_faults *faults) {
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(struct stops));
    for (enum stack_end end = 0; end < STACK_END_COUNT; end++) {
        if (faults->stops[end]) {
            struct stops stops = sum_stops(profile, end, faults->stops[end]);
            g_array_append_val(all, stops);
        }
    }
    g_array_sort(all, most_stops_first);
    for (guint i = 0; i < all->len; i++) {
        const struct stops *stops = &g_array_index(all, struct stops, i);
        const char *remedy = stack_end_remedy(stops->end, profile->info.sampled_live);
        profile_note(profile, "%zu incomplete, %zu of them in %s%s%s: %s%s%s", stops->samples,
                     stops->most, stops->function, stops->file ? " of " : "", stops->file ?: "",
                     stack_end_text(stops->end), remedy ? "; " : "", remedy ?: "");
    }
    if (faults->skipping_callers > 0)
        profile_note(profile,
                     "%" PRIu64 " skip a caller: perf followed frame pointers through code that "
                     "keeps none; record with --call-graph dwarf, or with `stubscope record`",
                     faults->skipping_callers);
}
