#include "profile/samples/summary.h"

#include <inttypes.h>

#define FILES_SHOWN 3

/* The samples with one cause, in one file or in all. */
struct tally {
    const struct location *example;
    uint64_t count;
    guint first_file; /* for a cause: its place among the tallies by file */
    guint files;
};

static int by_cause(const struct location *a, const struct location *b) {
    return a->doubt != b->doubt ? (int)a->doubt - (int)b->doubt : (int)a->naming - (int)b->naming;
}

static int by_cause_and_file(gconstpointer left, gconstpointer right) {
    const struct location *a = ((const struct doubtful_samples *)left)->location;
    const struct location *b = ((const struct doubtful_samples *)right)->location;
    int order = by_cause(a, b);
    return order ? order : g_strcmp0(a->file, b->file);
}

static int most_first(gconstpointer left, gconstpointer right) {
    const struct tally *a = left;
    const struct tally *b = right;
    return (a->count < b->count) - (a->count > b->count);
}

static struct tally *append_tally(GArray *tallies, const struct location *example) {
    g_array_append_vals(tallies, &(struct tally){.example = example}, 1);
    return &g_array_index(tallies, struct tally, tallies->len - 1);
}

static void note_cause(struct profile *profile, const struct tally *cause, struct tally *files) {
    qsort(files, cause->files, sizeof *files, most_first);
    g_autoptr(GString) where = g_string_new(NULL);
    for (guint i = 0; i < MIN(cause->files, FILES_SHOWN); i++)
        if (files[i].example->file)
            g_string_append_printf(where, "%s%s", where->len ? ", " : " in ",
                                   files[i].example->file);
    if (cause->files > FILES_SHOWN)
        g_string_append_printf(where, " and %u more", cause->files - FILES_SHOWN);
    const struct location *example = cause->example;
    profile_note(profile, "%" PRIu64 " %s%s: %s; %s", cause->count,
                 example->naming == NAMING_AMBIGUOUS ? "ambiguous" : "unnamed", where->str,
                 doubt_cause(example->doubt), doubt_remedy(example->doubt));
}

void summarize_doubts(struct profile *profile, GArray *doubts) {
    g_array_sort(doubts, by_cause_and_file);
    g_autoptr(GArray) causes = g_array_new(FALSE, FALSE, sizeof(struct tally));
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(struct tally));
    struct tally *cause = NULL;
    struct tally *file = NULL;
    for (guint i = 0; i < doubts->len; i++) {
        const struct doubtful_samples *samples = &g_array_index(doubts, struct doubtful_samples, i);
        if (!cause || by_cause(cause->example, samples->location) != 0) {
            cause = append_tally(causes, samples->location);
            cause->first_file = files->len;
            file = NULL;
        }
        if (!file || g_strcmp0(file->example->file, samples->location->file) != 0) {
            file = append_tally(files, samples->location);
            cause->files++;
        }
        cause->count += samples->count;
        file->count += samples->count;
    }
    g_array_sort(causes, most_first);
    for (guint i = 0; i < causes->len; i++) {
        cause = &g_array_index(causes, struct tally, i);
        note_cause(profile, cause, &g_array_index(files, struct tally, cause->first_file));
    }
}
