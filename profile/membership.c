#include "profile/membership.h"

#include "base/process.h"
#include "profile/sampling/attach.h"

#define COMPARISON_NS (5 * NS_PER_SECOND)

static GHashTable *members_of(struct membership *membership) {
    if (!membership->members && membership->scope)
        membership->members = scope_members(membership->scope);
    return membership->members;
}

static struct recorded_process *live_process(const struct membership *membership, pid_t pid) {
    struct recorded_process *process = process_table_find(membership->processes, pid, TIME_LATEST);
    return process && !process->ended ? process : NULL;
}

static void apply(struct membership *membership, const struct task_event *event,
                  struct profile *profile) {
    bool process_ended = process_table_apply(membership->processes, event);
    runtime_tracker_take_event(membership->runtimes, event, process_ended, profile);
}

/* With an exec to come, /proc shows the next program. systemd's children rename themselves first.
 */
void membership_notice(struct membership *membership, pid_t pid, struct profile *profile) {
    if (live_process(membership, pid) || !process_is_running(pid) || !members_of(membership) ||
        !g_hash_table_contains(membership->members, GINT_TO_POINTER(pid)) ||
        recording_has_exec_to_come(membership->recording, pid))
        return;
    process_table_add_running(membership->processes, pid);
    runtime_tracker_add_running(membership->runtimes, pid);
    struct recording *found = recording_new();
    describe_process(pid, found);
    for (const struct task_event *event; (event = recording_next_event(found, TIME_NEVER));)
        apply(membership, event, profile);
    recording_free(found);
}

void membership_apply(struct membership *membership, const struct task_event *event,
                      struct profile *profile) {
    /* An exec is followed by all that there is to know. */
    if (event->time && event->type != TASK_EXEC && event->type != TASK_EXIT)
        membership_notice(membership, event->type == TASK_FORK ? event->parent.pid : event->pid,
                          profile);
    apply(membership, event, profile);
}

/* /proc is read first, so that the records explain all that they can of a difference. */
void membership_begin_poll(struct membership *membership) {
    if (membership->compared && clock_now_ns() - membership->compared < COMPARISON_NS)
        return;
    membership->compared = clock_now_ns();
    membership->missing = g_array_new(FALSE, FALSE, sizeof(pid_t));
    GHashTable *members = membership->listed =
        membership->scope ? scope_members(membership->scope) : NULL;
    const GPtrArray *known = process_table_processes(membership->processes);
    for (guint i = 0; i < known->len; i++) {
        const struct recorded_process *process = known->pdata[i];
        pid_t pid = process->code->pid;
        if (!process->ended && !(members ? g_hash_table_contains(members, GINT_TO_POINTER(pid))
                                         : process_is_running(pid)))
            g_array_append_val(membership->missing, pid);
    }
}

static void end_missing(struct membership *membership, uint64_t now, struct profile *profile) {
    for (guint i = 0; i < membership->missing->len; i++) {
        pid_t pid = g_array_index(membership->missing, pid_t, i);
        const struct recorded_process *process = live_process(membership, pid);
        if (!process || process->began >= membership->compared)
            continue;
        const struct task_event exit = {TASK_EXIT, pid, pid, .time = now};
        process_table_end(membership->processes, &exit);
        runtime_tracker_take_event(membership->runtimes, &exit, true, profile);
    }
}

void membership_end_poll(struct membership *membership, uint64_t now, struct profile *profile) {
    if (membership->missing) {
        end_missing(membership, now, profile);
        g_autoptr(GList) pids =
            membership->listed ? g_hash_table_get_keys(membership->listed) : NULL;
        for (const GList *each = pids; each; each = each->next)
            membership_notice(membership, GPOINTER_TO_INT(each->data), profile);
    }
    g_clear_pointer(&membership->missing, g_array_unref);
    g_clear_pointer(&membership->listed, g_hash_table_unref);
    g_clear_pointer(&membership->members, g_hash_table_unref);
}
