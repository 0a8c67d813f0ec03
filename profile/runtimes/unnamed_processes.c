#include "profile/runtimes/unnamed_processes.h"

/* The processes that share a remedy, and the busiest of them. */
struct group {
    char *remedy;
    unsigned count;
    char *name;
    pid_t pid;
    uint64_t samples;
};

struct unnamed_processes {
    GArray *groups;
};

struct unnamed_processes *unnamed_processes_new(void) {
    struct unnamed_processes *list = g_new(struct unnamed_processes, 1);
    list->groups = g_array_new(FALSE, FALSE, sizeof(struct group));
    return list;
}

static struct group *group_for(GArray *groups, const char *remedy) {
    for (guint i = 0; i < groups->len; i++)
        if (g_str_equal(g_array_index(groups, struct group, i).remedy, remedy))
            return &g_array_index(groups, struct group, i);
    g_array_append_vals(groups, &(struct group){.remedy = g_strdup(remedy)}, 1);
    return &g_array_index(groups, struct group, groups->len - 1);
}

void unnamed_processes_add(struct unnamed_processes *list, const char *name, pid_t pid,
                           uint64_t samples, const char *remedy) {
    struct group *group = group_for(list->groups, remedy);
    if (group->count++ > 0 && samples <= group->samples)
        return;
    g_free(group->name);
    *group = (struct group){group->remedy, group->count, g_strdup(name), pid, samples};
}

void unnamed_processes_describe(struct unnamed_processes *list, struct profile *profile) {
    for (guint i = 0; i < list->groups->len; i++) {
        struct group *group = &g_array_index(list->groups, struct group, i);
        g_autofree char *more =
            group->count > 1 ? g_strdup_printf(" and %u more", group->count - 1) : NULL;
        guint last = profile->notes->len;
        profile_note(profile, "%s (pid %d)%s went unnamed: %s", group->name, group->pid, more ?: "",
                     group->remedy);
        /* Ahead of the notes on its samples, whose remedies are only general. */
        if (profile->notes->len > last)
            g_ptr_array_insert(profile->notes, (gint)i,
                               g_ptr_array_steal_index(profile->notes, last));
        g_free(group->name);
        g_free(group->remedy);
    }
    g_array_set_size(list->groups, 0);
}

void unnamed_processes_finish(struct unnamed_processes *list, struct profile *profile) {
    unnamed_processes_describe(list, profile);
    g_array_unref(list->groups);
    g_free(list);
}
