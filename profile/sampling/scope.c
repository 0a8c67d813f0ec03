#include "profile/sampling/scope.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>

#include "base/cgroups.h"
#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "profile/sampling/attach.h"
#include "profile/sampling/refusal.h"

/* A unit is looked for at its last place at each poll. A search through the slices, of which a
 * Kubernetes node has hundreds, is followed by a pause of this many times its length, up to 1 s. */
#define SEARCH_PAUSE_FACTOR 500

struct scope {
    const struct targets *targets;
    GArray *roots;
    GArray *pidfds; /* int */

    const char *tree;
    char *unit;
    char *folder; /* of the cgroup; NULL until a unit is first found */
    uint64_t next_search;
    uint64_t sampled_id; /* 0 while none is */
    bool was_there;
};

static bool has_pid(const GArray *pids, pid_t pid) {
    for (guint i = 0; i < pids->len; i++)
        if (g_array_index(pids, pid_t, i) == pid)
            return true;
    return false;
}

static bool find_processes(struct scope *scope, GError **error) {
    const GArray *pids = scope->targets->pids;
    for (guint i = 0; i < pids->len; i++) {
        pid_t pid = g_array_index(pids, pid_t, i), ancestor = pid;
        int pidfd = process_open_pidfd(pid, error);
        if (pidfd < 0)
            return false;
        g_array_append_val(scope->pidfds, pidfd);
        do
            ancestor = parent_of(ancestor);
        while (ancestor && !has_pid(pids, ancestor));
        if (!ancestor && !has_pid(scope->roots, pid))
            g_array_append_val(scope->roots, pid);
    }
    return true;
}

/* The path is a folder, or else is as /proc/PID/cgroup gives it. */
static bool find_cgroup(struct scope *scope, GError **error) {
    const char *name = scope->targets->name;
    g_autofree char *below_root = g_build_filename(scope->tree, name, NULL);
    g_autofree char *as_given = g_canonicalize_filename(name, NULL);
    scope->folder = g_strdup(g_str_has_prefix(as_given, scope->tree) ? as_given : below_root);
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    if (!cgroup_add_processes(scope->folder, pids))
        return fail_with(error, ERROR_SYSTEM,
                         "%s is no cgroup of processes in %s; give a path as in the last line of "
                         "/proc/PID/cgroup",
                         name, scope->tree);
    /* "." or "/$UNSET" must not attach to every JVM. A container's own root has this file. */
    g_autofree char *type = g_build_filename(scope->folder, "cgroup.type", NULL);
    return g_file_test(type, G_FILE_TEST_EXISTS) ||
           fail_with(error, ERROR_MALFORMED,
                     "the cgroup %s is the whole machine; to sample that, use --all", name);
}

static bool name_unit(struct scope *scope, GError **error) {
    const char *name = scope->targets->name;
    bool is_whole = has_unit_suffix(name) || g_str_has_suffix(name, ".slice");
    scope->unit = g_strconcat(name, is_whole ? "" : ".service", NULL);
    return (*name && !strpbrk(name, "/ *") && !g_str_has_suffix(name, ".timer") &&
            !g_str_has_suffix(name, ".target")) ||
           fail_with(error, ERROR_MALFORMED, "'%s' is not the name of a unit that has processes",
                     name);
}

static bool find_targets(struct scope *scope, GError **error) {
    enum target_kind kind = scope->targets->kind;
    if (kind == TARGET_PROCESSES)
        return find_processes(scope, error);
    if (kind == TARGET_ALL)
        return true;
    scope->tree = cgroup_root(error);
    return scope->tree && (kind == TARGET_UNIT ? name_unit : find_cgroup)(scope, error);
}

struct scope *scope_new(const struct targets *targets, GError **error) {
    struct scope *scope = g_new(struct scope, 1);
    *scope = (struct scope){targets, .roots = g_array_new(FALSE, FALSE, sizeof(pid_t)),
                            .pidfds = g_array_new(FALSE, FALSE, sizeof(int))};
    if (find_targets(scope, error))
        return scope;
    scope_free(scope);
    return NULL;
}

void scope_free(struct scope *scope) {
    close_all(scope->pidfds);
    g_array_unref(scope->pidfds);
    g_array_unref(scope->roots);
    g_free(scope->unit);
    g_free(scope->folder);
    g_free(scope);
}

char *scope_title(const struct scope *scope) {
    const struct targets *targets = scope->targets;
    if (targets->kind != TARGET_PROCESSES)
        return g_strdup(scope->unit ?: targets->name ?: g_get_host_name());
    GString *title = g_string_new(NULL);
    for (guint i = 0; i < scope->roots->len; i++) {
        pid_t pid = g_array_index(scope->roots, pid_t, i);
        g_autofree char *name = thread_name(pid, pid);
        g_string_append_printf(title, "%s%s (pid %d)", i ? ", " : "", name ?: "", pid);
    }
    return g_string_free(title, FALSE);
}

const GArray *scope_roots(const struct scope *scope) {
    return scope->roots;
}

bool scope_has_ended(const struct scope *scope) {
    for (guint i = 0; i < scope->pidfds->len; i++)
        if (poll(&(struct pollfd){g_array_index(scope->pidfds, int, i), .events = POLLIN}, 1, 0) <
            1)
            return false;
    return scope->pidfds->len > 0;
}

/* 0 if it is not there. */
static uint64_t current_id(struct scope *scope) {
    struct stat status;
    if (scope->folder && stat(scope->folder, &status) == 0)
        return status.st_ino;
    uint64_t now = clock_now_ns();
    if (!scope->unit || now < scope->next_search)
        return 0;
    char *found = cgroup_of_unit(scope->tree, scope->unit);
    scope->next_search = now + MIN((clock_now_ns() - now) * SEARCH_PAUSE_FACTOR, NS_PER_SECOND);
    if (!found)
        return 0;
    g_free(scope->folder);
    scope->folder = found;
    return stat(found, &status) == 0 ? status.st_ino : 0;
}

/* Events belong to one cgroup, and not to a later one of its name. */
static bool sample_current_cgroup(struct scope *scope, struct sampler *sampler, GError **error) {
    uint64_t id = current_id(scope);
    scope->was_there |= id != 0;
    if (id == scope->sampled_id)
        return true;
    sampler_close_events(sampler);
    scope->sampled_id = 0;
    int folder = id ? open(scope->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    int cause = !id ? ENOENT : folder < 0 ? errno : sampler_add_processors(sampler, folder);
    close_if_open(folder);
    if (cause == 0)
        scope->sampled_id = id;
    return cause == 0 || cause == ENOENT || explain_refusal(cause, EVERY_PROCESS, error);
}

bool scope_start(struct scope *scope, struct sampler *sampler, struct recording *recording,
                 struct profile *profile, GError **error) {
    if (scope->targets->kind == TARGET_ALL) {
        int cause = sampler_add_processors(sampler, -1);
        return cause == 0 || explain_refusal(cause, EVERY_PROCESS, error);
    }
    for (guint i = 0; i < scope->roots->len; i++)
        if (!attach_to_family(sampler, g_array_index(scope->roots, pid_t, i), recording, profile,
                              error))
            return false;
    return !scope->tree || sample_current_cgroup(scope, sampler, error);
}

bool scope_follow(struct scope *scope, struct sampler *sampler, struct profile *profile) {
    uint64_t before = scope->sampled_id;
    g_autoptr(GError) error = NULL;
    if (scope->tree && !sample_current_cgroup(scope, sampler, &error))
        profile_note(profile, "%s was not sampled: %s", scope->folder, error->message);
    return scope->sampled_id && scope->sampled_id != before;
}

GHashTable *scope_members(const struct scope *scope) {
    if (scope->targets->kind == TARGET_PROCESSES)
        return NULL;
    GHashTable *pids = g_hash_table_new(NULL, NULL);
    if (scope->folder)
        cgroup_add_processes(scope->folder, pids);
    g_autoptr(GArray) all = scope->tree ? NULL : all_processes();
    for (guint i = 0; all && i < all->len; i++)
        g_hash_table_add(pids, GINT_TO_POINTER(g_array_index(all, pid_t, i)));
    return pids;
}

bool scope_describe(struct scope *scope, struct profile *profile) {
    bool was_missing = scope->tree && !scope->was_there;
    scope->was_there = scope->sampled_id != 0;
    if (was_missing && scope->folder)
        profile_note(profile, "%s did not run", scope->unit ?: scope->folder);
    else if (was_missing)
        profile_note(profile,
                     "%s did not run; if it did, give the name that `systemctl show -P Id %s` "
                     "prints",
                     scope->unit, scope->unit);
    return was_missing;
}
