#include "profile/windows/merge.h"

#include "base/clock.h"
#include "base/error.h"
#include "profile/formats/pprof/pprof.h"
#include "profile/formats/pprof/thinning.h"
#include "profile/windows/folder.h"

#define MAX_WINDOW_NOTES 10

struct merge {
    const char *folder;
    struct profile *profile;
    const struct selection *selection;
    guint budget;
    GArray *windows; /* in the range */
    uint64_t size;   /* of those */
    struct interval range;
    uint64_t covered; /* up to when there are windows, or a gap is known */
    bool is_cut;      /* a window reaches out of the range */
    unsigned merged, damaged;
    GError *damage;       /* the first */
    GHashTable *kinds;    /* of the notes */
    GPtrArray *old_notes; /* the first of each kind */

    GMutex lock;
    GCond turn;
    int taken;
    guint added;
    GError *failure;
};

static void merge_clear(struct merge *merge) {
    profile_free(merge->profile);
    g_clear_pointer(&merge->windows, g_array_unref);
    g_clear_error(&merge->damage);
    g_hash_table_unref(merge->kinds);
    g_ptr_array_unref(merge->old_notes);
}

static void cover(struct merge *merge, struct interval part) {
    if (part.from > merge->covered)
        g_array_append_vals(merge->profile->gaps, &(struct interval){merge->covered, part.from}, 1);
    merge->covered = MAX(merge->covered, part.to);
}

/* A window's note has its own figures, and most windows repeat it with others. */
static void take_notes(struct merge *merge, const struct window *window) {
    GPtrArray *notes = merge->profile->notes;
    for (guint i = 0; i < notes->len && merge->old_notes->len < MAX_WINDOW_NOTES; i++) {
        if (!g_hash_table_add(merge->kinds, kind_of_note(notes->pdata[i])))
            continue;
        g_autofree char *when = interval_text((struct interval){window->start, window->end});
        g_ptr_array_add(merge->old_notes,
                        g_strdup_printf("from %s: %s", when, (const char *)notes->pdata[i]));
    }
    g_ptr_array_set_size(notes, 0);
}

/* A file's size tells of its stacks, not of its samples: that of a spinning thread is small. */
static guint budget_of(const struct merge *merge, const struct window *window) {
    uint64_t by_size = merge->budget * window->size / MAX(merge->size, 1);
    return (guint)MAX(by_size, merge->budget / merge->windows->len) + 1;
}

static bool add_window(struct merge *merge, const struct window *window,
                       struct pprof_tables *tables, GError **error) {
    struct profile *profile = merge->profile;
    guint samples = profile->samples->len;
    struct profile_totals totals = profile->totals;
    bool is_cut = window->start < merge->range.from || window->end > merge->range.to;
    struct thinning thinning = {budget_of(merge, window),
                                is_cut ? merge->range : (struct interval){0, TIME_NEVER},
                                may_select, merge->selection};
    if (!pprof_add_tables(tables, window->name, NULL, merge->budget ? &thinning : NULL, error)) {
        g_array_set_size(profile->samples, samples);
        profile->totals = totals;
        return false;
    }
    merge->merged++;
    merge->is_cut |= is_cut;
    cover(merge, (struct interval){window->start, window->end});
    take_notes(merge, window);
    return true;
}

static void take_failure(struct merge *merge, const GError *failure) {
    if (g_error_matches(failure, ERROR_DOMAIN, ERROR_MALFORMED) ||
        g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_IO)) {
        merge->damaged++;
        merge->damage = merge->damage ?: g_error_copy(failure);
    } else if (!g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT)) {
        merge->failure = merge->failure ?: g_error_copy(failure);
    }
}

/* Two threads run this. One unpacks a window while the other adds the one before. */
static gpointer add_windows(gpointer data) {
    struct merge *merge = data;
    for (guint index; (index = (guint)g_atomic_int_add(&merge->taken, 1)) < merge->windows->len;) {
        const struct window *window = &g_array_index(merge->windows, struct window, index);
        g_autoptr(GError) failure = NULL;
        g_autoptr(GBytes) bytes = unpack_window(merge->folder, window, &failure);
        __attribute__((cleanup(pprof_tables_clear))) struct pprof_tables tables =
            pprof_tables_new(bytes ? wire_of(bytes) : (struct wire){0}, merge->profile);

        g_mutex_lock(&merge->lock);
        while (merge->added != index)
            g_cond_wait(&merge->turn, &merge->lock);
        if (!bytes || !add_window(merge, window, &tables, &failure))
            take_failure(merge, failure);
        merge->added++;
        bool has_failed = merge->failure != NULL;
        g_cond_signal(&merge->turn);
        g_mutex_unlock(&merge->lock);
        if (has_failed)
            break;
    }
    return NULL;
}

static void note_gaps(struct profile *profile) {
    struct interval longest = {0};
    for (guint i = 0; i < profile->gaps->len; i++) {
        struct interval gap = g_array_index(profile->gaps, struct interval, i);
        longest = gap.to - gap.from > longest.to - longest.from ? gap : longest;
    }
    g_autofree char *when = interval_text(longest);
    if (profile->gaps->len == 1)
        profile_note(profile, "there is no window from %s", when);
    else if (profile->gaps->len > 1)
        profile_note(profile, "there are %u gaps without a window, the longest from %s",
                     profile->gaps->len, when);
}

static void describe(struct merge *merge) {
    struct profile *profile = merge->profile;
    struct profile_info *info = &profile->info;
    g_autofree char *when = interval_text(merge->range);
    info->title = info->title ?: g_path_get_basename(merge->folder);
    info->start_time = info->start_unix_ns = merge->range.from;
    info->duration_ns = merge->range.to - merge->range.from;
    profile_note(profile, "%u window%s, from %s", merge->merged, merge->merged == 1 ? "" : "s",
                 when);
    note_gaps(profile);
    if (merge->damage)
        profile_note(profile, "%u damaged and left out; the first: %s", merge->damaged,
                     merge->damage->message);
    if (info->thinning > 1)
        profile_note(profile,
                     "samples were drawn at random, each to stand for up to %u; a shorter range, "
                     "or a .txt, .folded or .pb.gz, has them all",
                     info->thinning);
    for (guint i = 0; i < merge->old_notes->len; i++)
        profile_note(profile, "%s", (const char *)merge->old_notes->pdata[i]);
}

static struct interval span_of(const GArray *windows) {
    struct interval span = {TIME_NEVER, 0};
    for (guint i = 0; i < windows->len; i++) {
        const struct window *window = &g_array_index(windows, struct window, i);
        span = (struct interval){MIN(span.from, window->start), MAX(span.to, window->end)};
    }
    return span;
}

/* Returns the size of those that are left. */
static uint64_t keep_overlapping(GArray *windows, struct interval range) {
    uint64_t size = 0;
    guint kept = 0;
    for (guint i = 0; i < windows->len; i++) {
        struct window window = g_array_index(windows, struct window, i);
        if (window.start < range.to && window.end > range.from) {
            g_array_index(windows, struct window, kept++) = window;
            size += window.size;
        }
    }
    g_array_set_size(windows, kept);
    return size;
}

static bool merge_folder(struct merge *merge, GError **error) {
    GArray *windows = merge->windows = list_windows(merge->folder, error);
    if (!windows)
        return false;
    if (windows->len == 0)
        return fail_with(error, ERROR_UNSUPPORTED,
                         "%s is a folder with no window; 'stubscope record --every' writes one "
                         "as each ends",
                         merge->folder);
    struct interval span = span_of(windows), asked;
    if (!resolve_period(merge->selection->period, span, clock_ns(CLOCK_REALTIME), &asked, error))
        return false;
    merge->size = keep_overlapping(windows, asked);
    merge->range = (struct interval){MAX(asked.from, span.from), MIN(asked.to, span.to)};
    merge->covered = merge->range.from;
    g_mutex_init(&merge->lock);
    g_cond_init(&merge->turn);
    GThread *other = g_thread_new("merge", add_windows, merge);
    add_windows(merge);
    g_thread_join(other);
    g_mutex_clear(&merge->lock);
    g_cond_clear(&merge->turn);
    if (merge->failure) {
        g_propagate_error(error, merge->failure);
        return false;
    }
    if (merge->merged > 0)
        return true;
    if (merge->damage)
        return fail_with(error, ERROR_MALFORMED, "%s", merge->damage->message);
    g_autofree char *all = interval_text(span);
    g_autofree char *wanted = interval_text(
        (struct interval){asked.from ?: asked.to, asked.to == TIME_NEVER ? asked.from : asked.to});
    return fail_with(error, ERROR_UNSUPPORTED, "%s has no window from %s; it reaches from %s",
                     merge->folder, wanted, all);
}

struct profile *merge_windows(const char *folder, const struct selection *selection, guint budget,
                              GError **error) {
    __attribute__((cleanup(merge_clear))) struct merge merge = {
        .folder = folder,
        .selection = selection,
        .budget = budget,
        .profile = profile_new(),
        .kinds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .old_notes = g_ptr_array_new_with_free_func(g_free),
    };
    if (!merge_folder(&merge, error))
        return NULL;
    cover(&merge, (struct interval){merge.range.to, merge.range.to});
    if (merge.is_cut || merge.damaged)
        keep_interval(merge.profile, merge.range);
    describe(&merge);
    return g_steal_pointer(&merge.profile);
}
