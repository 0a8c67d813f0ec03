#include "profile/view/select.h"

#include <limits.h>
#include <string.h>

#include "base/cgroups.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "profile/model/thread_role.h"

#define CHOICES_LISTED 20

enum filter {
    FILTER_UNIT,
    FILTER_CONTAINER,
    FILTER_PROCESS,
    FILTER_THREAD,
    FILTER_TIME,
    FILTERS
};

struct selector {
    const struct profile *profile;
    const struct selection *selection;
    struct interval range;   /* in nanoseconds after the start */
    int32_t *threads;        /* by stack */
    enum thread_role *roles; /* likewise */
};

static bool matches(char **patterns, pid_t id, const char *name) {
    for (; *patterns; patterns++) {
        char *end;
        if ((id && g_ascii_strtoll(*patterns, &end, 10) == id && !*end) ||
            (name && g_pattern_match_simple(*patterns, name)))
            return true;
    }
    return false;
}

static const char *process_name(const struct profile *profile, pid_t pid) {
    return g_hash_table_lookup(profile->process_names, GINT_TO_POINTER(pid));
}

static bool matches_unit(char **patterns, const char *unit) {
    char name[NAME_MAX + 1];
    g_strlcpy(name, unit ?: "", sizeof name);
    return matches(patterns, 0, unit) ||
           (cut_suffix(name, ".service") && matches(patterns, 0, name));
}

static bool matches_container(char **patterns, const char *container) {
    for (char **id = patterns; container && strlen(container) == CONTAINER_ID_SHOWN && *id; id++)
        if (g_str_has_prefix(*id, container))
            return true;
    return matches(patterns, 0, container);
}

/* The first that refuses it, or FILTERS. */
static enum filter filter_process(const struct selection *selection, struct process_labels labels,
                                  pid_t pid) {
    if (selection->units && !matches_unit(selection->units, labels.unit))
        return FILTER_UNIT;
    if (selection->containers && !matches_container(selection->containers, labels.container))
        return FILTER_CONTAINER;
    return selection->processes && !matches(selection->processes, pid, labels.name) ? FILTER_PROCESS
                                                                                    : FILTERS;
}

static bool has_role(char **threads, enum thread_role role) {
    return g_strv_contains((const char **)threads, thread_role_name(role));
}

bool may_select(const struct selection *selection, struct process_labels labels, pid_t pid,
                pid_t tid, const char *thread) {
    bool may_match = !selection->threads || matches(selection->threads, tid, thread);
    for (enum thread_role role = 0; !may_match && role < THREAD_ROLES; role++)
        may_match = has_role(selection->threads, role);
    return may_match && filter_process(selection, labels, pid) == FILTERS;
}

static const char *thread_name(const struct selector *selector, stack_id stack) {
    int32_t thread = selector->threads[stack];
    return thread < 0 ? NULL : profile_function(selector->profile, (function_id)thread)->symbol;
}

/* A wait lasts as long as its weight, so a part of it may be in the range. */
static bool clip_to_range(struct interval range, uint64_t start, struct profile_sample *sample) {
    uint64_t time = sample->time - MIN(sample->time, start);
    if (!sample->is_waiting || time >= range.to)
        return time >= range.from && time < range.to;
    uint64_t first = MAX(time, range.from);
    sample->weight = MIN(sample->weight, (double)(range.to - time)) - (double)(first - time);
    sample->time += first - time;
    return sample->weight > 0;
}

/* The first that refuses the sample, or FILTERS. */
static enum filter apply_filters(const struct selector *selector, struct profile_sample *sample) {
    char **threads = selector->selection->threads;
    enum filter filter =
        filter_process(selector->selection, profile_labels(selector->profile, sample), sample->pid);
    if (filter != FILTERS)
        return filter;
    if (threads && !matches(threads, sample->tid, thread_name(selector, sample->stack)) &&
        !has_role(threads, selector->roles[sample->stack]))
        return FILTER_THREAD;
    return clip_to_range(selector->range, selector->profile->info.start_time, sample) ? FILTERS
                                                                                      : FILTER_TIME;
}

static char *choice_of(const struct selector *selector, const struct profile_sample *sample,
                       enum filter filter) {
    struct process_labels labels = profile_labels(selector->profile, sample);
    const char *thread = thread_name(selector, sample->stack);
    if (filter == FILTER_THREAD)
        return thread ? thread_pool_name(thread) : NULL;
    if (filter != FILTER_PROCESS)
        return g_strdup(filter == FILTER_UNIT ? labels.unit : labels.container);
    return !sample->pid  ? NULL
           : labels.name ? g_strdup_printf("%d (%s)", sample->pid, labels.name)
                         : g_strdup_printf("%d", sample->pid);
}

/* What the samples have that came as far as that filter, for g_free. */
static char *list_choices(const struct selector *selector, enum filter filter) {
    const struct profile *profile = selector->profile;
    g_autoptr(GPtrArray) choices = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    for (guint i = 0; i < profile->samples->len && choices->len <= CHOICES_LISTED; i++) {
        struct profile_sample sample = *profile_sample(profile, i);
        g_autofree char *choice = apply_filters(selector, &sample) == filter
                                      ? choice_of(selector, &sample, filter)
                                      : NULL;
        if (choice && !g_ptr_array_find_with_equal_func(choices, choice, g_str_equal, NULL))
            g_ptr_array_add(choices, g_strdup(choices->len < CHOICES_LISTED ? choice : "and more"));
    }
    return choices->len ? g_strjoinv(", ", (char **)choices->pdata) : g_strdup("none by name");
}

static bool explain_no_match(const struct selector *selector, enum filter filter, const char *name,
                             GError **error) {
    if (filter == FILTER_TIME)
        return fail_with(error, ERROR_UNSUPPORTED,
                         "%s has no such sample between --from and --to; it lasts %.3f s", name,
                         (double)selector->profile->info.duration_ns / NS_PER_SECOND);
    g_autofree char *choices = list_choices(selector, filter);
    static const char *const options[] = {"--unit", "--container", "--process", "--thread"};
    return fail_with(error, ERROR_UNSUPPORTED, "nothing in %s matches %s; it has %s", name,
                     options[filter], choices);
}

/* Writers walk the table of stacks, so those without samples go too. */
static void keep_samples(struct profile *profile, const GArray *kept) {
    struct stack_table old = profile->stacks;
    g_autofree stack_id *new_id = g_new0(stack_id, old.stacks->len);
    g_autofree bool *is_used = g_new0(bool, old.stacks->len);
    for (guint i = 0; i < kept->len; i++)
        is_used[g_array_index(kept, struct profile_sample, i).stack] = true;
    for (stack_id id = old.stacks->len - 1; id > 0; id--)
        is_used[stack_table_at(&old, id)->caller] |= is_used[id];
    stack_table_init(&profile->stacks);
    for (stack_id id = 1; id < old.stacks->len; id++) {
        const struct stack *stack = stack_table_at(&old, id);
        if (is_used[id])
            new_id[id] = profile_push(profile, new_id[stack->caller], stack->top);
    }
    stack_table_clear(&old);

    g_array_set_size(profile->samples, 0);
    profile->totals = (struct profile_totals){0};
    for (guint i = 0; i < kept->len; i++) {
        struct profile_sample sample = g_array_index(kept, struct profile_sample, i);
        sample.stack = new_id[sample.stack];
        profile_add_sample(profile, sample);
    }
}

/* Locations refer to versions by place, so one of another process stays, undated and bare. */
static void hide_other_versions(struct profile *profile, char **processes) {
    for (guint i = 0; processes && i < profile->versions->len; i++) {
        struct code_version *version = &g_array_index(profile->versions, struct code_version, i);
        if (version->pid &&
            !matches(processes, version->pid, process_name(profile, version->pid))) {
            version->since = 0;
            g_clear_pointer(&version->code, g_bytes_unref);
        }
    }
}

static void narrow_times(struct profile_info *info, uint64_t from, uint64_t to) {
    from = MIN(from, info->duration_ns);
    info->duration_ns = MIN(to, info->duration_ns) - from;
    info->start_time += from;
    info->start_unix_ns += info->start_unix_ns ? from : 0;
}

/* In nanoseconds after the start. */
static bool find_range(const struct profile_info *info, struct period period, const char *name,
                       struct interval *range, GError **error) {
    uint64_t start = info->start_unix_ns;
    if (!start && MAX(period.from.kind, period.to.kind) > MOMENT_ELAPSED)
        return fail_with(error, ERROR_UNSUPPORTED,
                         "%s has no date, so --from and --to take seconds from its start", name);
    if (!resolve_period(period, (struct interval){start, start + info->duration_ns},
                        clock_ns(CLOCK_REALTIME), range, error))
        return false;
    range->from -= MIN(range->from, start);
    range->to -= MIN(range->to, start);
    return true;
}

bool select_samples(struct profile *profile, const struct selection *selection, const char *name,
                    GError **error) {
    struct interval range = {0};
    if (!find_range(&profile->info, selection->period, name, &range, error))
        return false;
    bool has_range = range.from > 0 || selection->period.to.kind != MOMENT_NONE;
    if (!has_range && !selection->threads && !selection->processes && !selection->units &&
        !selection->containers)
        return true;
    if (has_range && !profile->info.has_times)
        return fail_with(error, ERROR_UNSUPPORTED,
                         "%s has no times for --from and --to; perf.data and the .pb.gz of "
                         "'stubscope record' have",
                         name);
    g_autofree int32_t *threads = threads_of_stacks(profile);
    g_autofree enum thread_role *roles = roles_of_stacks(profile);
    struct selector selector = {profile, selection, range, threads, roles};
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(struct profile_sample));
    enum filter furthest = 0;
    for (guint i = 0; i < profile->samples->len; i++) {
        struct profile_sample sample = *profile_sample(profile, i);
        enum filter filter = apply_filters(&selector, &sample);
        furthest = MAX(furthest, filter);
        if (filter == FILTERS)
            g_array_append_val(kept, sample);
    }
    if (profile->samples->len == 0)
        return true;
    if (kept->len == 0)
        return explain_no_match(&selector, furthest, name, error);

    double whole = profile->totals.weight;
    keep_samples(profile, kept);
    hide_other_versions(profile, selection->processes);
    narrow_times(&profile->info, range.from, range.to);
    if (profile->totals.weight < whole)
        profile_note(profile, "the selection is %.1f%% of the profile%s",
                     100 * profile->totals.weight / whole,
                     profile->notes->len ? "; the notes above are about all of it" : "");
    return true;
}

void keep_interval(struct profile *profile, struct interval interval) {
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(struct profile_sample));
    for (guint i = 0; i < profile->samples->len; i++) {
        struct profile_sample sample = *profile_sample(profile, i);
        if (clip_to_range(interval, 0, &sample))
            g_array_append_val(kept, sample);
    }
    keep_samples(profile, kept);
}

void group_pools(struct profile *profile) {
    for (function_id id = 0; id < profile->functions->len; id++) {
        struct function *function = &g_array_index(profile->functions, struct function, id);
        if (function->kind == FRAME_THREAD) {
            g_autofree char *pool = thread_pool_name(function->name);
            function->name = profile_add_string(profile, pool);
        }
    }
}
