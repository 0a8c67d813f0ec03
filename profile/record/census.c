#include "profile/record/census.h"

#include "profile/published/process.h"
#include "profile/record/proc_files.h"
#include "profile/record/runtime.h"

static const struct runtime *const runtimes[] = {
    &runtime_node, &runtime_erlang, &runtime_python, &runtime_dotnet, &runtime_java,
};

/* A bit for each row of the table. */
typedef unsigned runtime_set;

struct member {
    struct launched_process process;
    runtime_set runtimes;
};

struct census {
    struct profile *profile;
    const struct launch *launch;
    struct litter *litter;
    GHashTable *members;   /* by pid: the live processes that run a runtime or have a jitdump */
    GHashTable *by_mapped; /* runtime_set by path, since the same files come again and again */
};

static void member_free(gpointer data) {
    struct member *member = data;
    g_strfreev(member->process.arguments);
    g_strfreev(member->process.environment);
    g_free(member);
}

struct census *census_new(struct profile *profile) {
    struct census *census = g_new0(struct census, 1);
    census->profile = profile;
    census->litter = litter_new();
    census->members = g_hash_table_new_full(NULL, NULL, NULL, member_free);
    census->by_mapped = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return census;
}

static runtime_set runtimes_shown_by(struct census *census, const char *path) {
    gpointer known;
    if (g_hash_table_lookup_extended(census->by_mapped, path, NULL, &known))
        return GPOINTER_TO_UINT(known);
    runtime_set set = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++)
        if (runtimes[i]->recognize && runtimes[i]->recognize(path))
            set |= 1U << i;
    g_hash_table_insert(census->by_mapped, g_strdup(path), GUINT_TO_POINTER(set));
    return set;
}

void census_prepare_launch(struct census *census, struct launch *launch) {
    census->launch = launch;
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++)
        if (runtimes[i]->before_launch)
            runtimes[i]->before_launch(launch, census->profile);
}

static void prepare_process(struct census *census, pid_t pid) {
    g_autoptr(GArray) mappings = process_mappings(pid, NULL);
    runtime_set set = 0;
    for (guint i = 0; mappings && i < mappings->len; i++) {
        const struct process_mapping *mapping = &g_array_index(mappings, struct process_mapping, i);
        if (mapping->executable)
            set |= runtimes_shown_by(census, mapping->path);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++)
        if (set >> i & 1 && runtimes[i]->before_sampling)
            runtimes[i]->before_sampling(pid, census->profile);
}

void census_prepare_family(struct census *census, pid_t pid) {
    g_autoptr(GArray) family = family_of(pid);
    for (guint i = 0; i < family->len; i++)
        prepare_process(census, g_array_index(family, pid_t, i));
}

static struct member *find_member(const struct census *census, pid_t pid) {
    return g_hash_table_lookup(census->members, GINT_TO_POINTER(pid));
}

/* `parent` is the member that it was forked from, or NULL. */
static struct member *add_member(struct census *census, pid_t pid, const struct member *parent) {
    struct process_identity identity;
    struct member *member = g_new(struct member, 1);
    member->runtimes = parent ? parent->runtimes : 0;
    member->process = (struct launched_process){
        .pid = pid,
        .inner_pid = process_identify(pid, &identity, NULL) ? identity.inner_pid : pid,
        .launch = census->launch,
        .arguments =
            parent ? g_strdupv(parent->process.arguments) : process_strings(pid, "cmdline"),
        .environment =
            parent ? g_strdupv(parent->process.environment) : process_strings(pid, "environ"),
        .tmp_folder =
            parent ? parent->process.tmp_folder : litter_reach_folder(census->litter, pid, "/tmp"),
    };
    g_hash_table_insert(census->members, GINT_TO_POINTER(pid), member);
    return member;
}

static void see_off(struct census *census, const struct member *member) {
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++)
        if (member->runtimes >> i & 1 && runtimes[i]->after_process)
            runtimes[i]->after_process(&member->process, census->litter, census->profile);
}

static void take_mapping(struct census *census, const struct task_event *event) {
    runtime_set set = runtimes_shown_by(census, event->text);
    bool is_dump = pid_in_path(event->text, "jit-", ".dump") != 0;
    if (!set && !is_dump)
        return;
    struct member *member = find_member(census, event->pid);
    if (!member)
        member = add_member(census, event->pid, NULL);
    member->runtimes |= set;
    /* A later one is that of a library with a JIT of its own. */
    if (is_dump && !member->process.dump_folder) {
        g_autofree char *folder = g_path_get_dirname(event->text);
        member->process.dump_folder = litter_reach_folder(census->litter, event->pid, folder);
    }
}

void census_take_event(struct census *census, const struct task_event *event, bool process_ended) {
    if (!census->launch)
        return;
    const struct member *member = find_member(census, event->pid);
    if (event->type == TASK_MAP) {
        take_mapping(census, event);
    } else if (member && (process_ended || event->type == TASK_EXEC)) {
        see_off(census, member);
        g_hash_table_remove(census->members, GINT_TO_POINTER(event->pid));
    } else if (!member && event->type == TASK_FORK) {
        const struct member *parent = find_member(census, event->parent.pid);
        if (parent)
            add_member(census, event->pid, parent);
    }
}

void census_count_sample(struct census *census, pid_t pid) {
    struct member *member = find_member(census, pid);
    if (member)
        member->process.samples++;
}

void census_free(struct census *census) {
    GHashTableIter each;
    gpointer member;
    g_hash_table_iter_init(&each, census->members);
    while (g_hash_table_iter_next(&each, NULL, &member))
        see_off(census, member);
    litter_remove(census->litter);
    for (size_t i = 0; i < G_N_ELEMENTS(runtimes); i++)
        if (census->launch && runtimes[i]->clean_up)
            runtimes[i]->clean_up(census->launch);
    g_hash_table_unref(census->members);
    g_hash_table_unref(census->by_mapped);
    g_free(census);
}
