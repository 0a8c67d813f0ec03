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

static int most_samples_first(gconstpointer left, gconstpointer right) {
    const struct tally *a = left, *b = right;
    return (a->samples < b->samples) - (a->samples > b->samples);
}

static int busiest_module_first(gconstpointer left, gconstpointer right, gpointer by_module) {
    size_t a = GPOINTER_TO_SIZE(g_hash_table_lookup(by_module, left));
    size_t b = GPOINTER_TO_SIZE(g_hash_table_lookup(by_module, right));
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
    profile_note(profile, "%" PRIu64 " %s%s: %s; %s", tally->samples, frame_kind_name(tally->kind),
                 where->str, cause_text(tally->cause), cause_remedy(tally->cause));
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

void note_unnamed_samples(struct profile *profile) {
    g_autoptr(GArray) tallies = g_array_new(FALSE, FALSE, sizeof(struct tally));
    for (guint i = 0; i < profile->samples->len; i++) {
        const struct location *location = profile_top(profile, profile_sample(profile, i)->stack);
        if (!location->cause)
            continue;
        struct tally *tally = tally_for(
            tallies, location->cause, profile_function(profile, location->frames->function)->kind);
        tally->samples++;
        size_t so_far = GPOINTER_TO_SIZE(g_hash_table_lookup(tally->by_module, location->module));
        if (location->module)
            g_hash_table_insert(tally->by_module, (gpointer)location->module,
                                GSIZE_TO_POINTER(so_far + 1));
    }
    g_array_sort(tallies, most_samples_first);
    for (guint i = 0; i < tallies->len; i++) {
        note_tally(profile, &g_array_index(tallies, struct tally, i));
        g_hash_table_unref(g_array_index(tallies, struct tally, i).by_module);
    }
}
