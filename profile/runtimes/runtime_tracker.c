#include "profile/runtimes/runtime_tracker.h"

#include "base/clock.h"
#include "base/paths.h"
#include "profile/code/find.h"
#include "profile/runtimes/runtime.h"
#include "profile/runtimes/unnamed_processes.h"

/* A bit for each entry of `runtimes`. */
typedef unsigned runtime_set;

struct tracked_process {
    struct launched_process process;
    runtime_set runtimes;
    uint64_t found;      /* in /proc, if it ran before the recording knew of it; else 0 */
    bool was_publishing; /* by then */
    bool in_window;      /* it has a sample in the open one */
    uint64_t ended;      /* 0 while it runs */
    GPtrArray *attachments;
};

struct runtime_tracker {
    bool prepared;
    bool is_preparing;           /* a family, and waits for each attach */
    const struct launch *launch; /* NULL with -p */
    runtime_set left_alone;      /* not to be attached to */
    struct temporary_files *files;
    struct unnamed_processes *unnamed;
    GQueue attaching;      /* the attachments whose hooks may not have returned, oldest first */
    GHashTable *processes; /* by pid: the live processes that run a runtime or have a jitdump */
    GQueue ended;          /* those that have ended, but still have attachments */
    GHashTable *by_path;   /* runtime_set by path, since the same files come again and again */
};

static void tracked_free(struct runtime_tracker *tracker, struct tracked_process *tracked,
                         struct profile *profile) {
    /* In a container, the next process may well have the same pid and the same folder. */
    temporary_files_set_end(tracker->files, tracked->ended ?: TIME_NEVER);
    for (guint i = 0; i < tracked->attachments->len; i++)
        attachment_finish(tracked->attachments->pdata[i], tracker->files, profile);
    temporary_files_set_end(tracker->files, TIME_NEVER);
    g_ptr_array_unref(tracked->attachments);
    g_strfreev(tracked->process.arguments);
    g_strfreev(tracked->process.environment);
    g_free(tracked->process.runtime_file);
    g_free(tracked);
}

struct runtime_tracker *runtime_tracker_new(void) {
    struct runtime_tracker *tracker = g_new0(struct runtime_tracker, 1);
    tracker->files = temporary_files_new();
    tracker->unnamed = unnamed_processes_new();
    tracker->processes = g_hash_table_new(NULL, NULL);
    tracker->by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return tracker;
}

static runtime_set runtimes_of_file(struct runtime_tracker *tracker, const char *path) {
    gpointer known;
    if (g_hash_table_lookup_extended(tracker->by_path, path, NULL, &known))
        return GPOINTER_TO_UINT(known);
    runtime_set set = 0;
    for (size_t i = 0; runtimes[i]; i++)
        if (file_name_matches(path, runtimes[i]->files))
            set |= 1U << i;
    g_hash_table_insert(tracker->by_path, g_strdup(path), GUINT_TO_POINTER(set));
    return set;
}

static struct tracked_process *find_tracked(const struct runtime_tracker *tracker, pid_t pid) {
    return g_hash_table_lookup(tracker->processes, GINT_TO_POINTER(pid));
}

/* `parent` is the tracked process that it was forked from, or NULL. */
static struct tracked_process *track(struct runtime_tracker *tracker, pid_t pid,
                                     const struct tracked_process *parent) {
    struct process_identity identity;
    bool is_alive = process_identify(pid, &identity, NULL);
    struct tracked_process *tracked = g_new0(struct tracked_process, 1);
    tracked->attachments = g_ptr_array_new();
    tracked->runtimes = parent ? parent->runtimes : 0;
    tracked->process = (struct launched_process){
        .pid = pid,
        .inner_pid = is_alive ? identity.inner_pid : pid,
        .launch = tracker->launch,
        .unnamed = tracker->unnamed,
        .delays_recording = tracker->is_preparing,
        .inherited_names = parent && process_published(&parent->process),
        .runtime_file = parent ? g_strdup(parent->process.runtime_file) : NULL,
        .arguments =
            parent ? g_strdupv(parent->process.arguments) : process_strings(pid, "cmdline"),
        .environment =
            parent ? g_strdupv(parent->process.environment) : process_strings(pid, "environ"),
        .tmp_folder = parent ? parent->process.tmp_folder
                             : temporary_files_reach_folder(tracker->files, pid, "/tmp"),
    };
    g_strlcpy(tracked->process.name, is_alive ? identity.name : "a process",
              sizeof tracked->process.name);
    g_hash_table_insert(tracker->processes, GINT_TO_POINTER(pid), tracked);
    return tracked;
}

static void add_runtimes(struct runtime_tracker *tracker, struct tracked_process *tracked,
                         runtime_set set, uint64_t time) {
    for (size_t i = 0; runtimes[i]; i++) {
        if (!((set & ~tracked->runtimes & ~tracker->left_alone) >> i & 1) || !runtimes[i]->attach)
            continue;
        struct attachment *attachment =
            attachment_start(runtimes[i], &tracked->process, tracked->found != 0, time);
        g_ptr_array_add(tracked->attachments, attachment);
        g_queue_push_tail(&tracker->attaching, attachment);
    }
    tracked->runtimes |= set;
}

static void note_not_publishing(const struct tracked_process *tracked) {
    const struct launched_process *process = &tracked->process;
    if (tracked->found ? tracked->was_publishing
                       : !process_matters(process) || process_published(process))
        return;
    for (size_t i = 0; runtimes[i]; i++) {
        const struct runtime *runtime = runtimes[i];
        if (!(tracked->runtimes >> i & 1) || !runtime->not_publishing ||
            (runtime->jit_may_be_off && process->generated_samples == 0))
            continue;
        if (runtime->switch_words && process_has_word(process, runtime->switch_words))
            note_unnamed(process,
                         "it has a setting for names, but no file of them: that was removed or "
                         "could not be written, or the setting is off or unknown to this version");
        else
            note_unnamed(process, "%s", runtime->not_publishing);
    }
}

void runtime_tracker_prepare_launch(struct runtime_tracker *tracker, struct launch *launch) {
    tracker->prepared = true;
    tracker->launch = launch;
    for (size_t i = 0; runtimes[i]; i++)
        if (runtimes[i]->before_launch)
            runtimes[i]->before_launch(launch);
}

static bool is_publishing(pid_t pid) {
    g_autoptr(ProcessCode) code = process_code_open(pid, NULL);
    return code || !process_is_running(pid);
}

void runtime_tracker_add_running(struct runtime_tracker *tracker, pid_t pid) {
    if (!tracker->prepared || find_tracked(tracker, pid))
        return;
    uint64_t found = clock_now_ns();
    g_autoptr(GArray) mappings = process_mappings(pid, NULL);
    runtime_set set = 0;
    for (guint i = 0; mappings && i < mappings->len; i++) {
        const struct process_mapping *mapping = &g_array_index(mappings, struct process_mapping, i);
        if (mapping->executable)
            set |= runtimes_of_file(tracker, mapping->path);
    }
    if (!set)
        return;
    struct tracked_process *tracked = track(tracker, pid, NULL);
    tracked->found = found;
    tracked->was_publishing = is_publishing(pid);
    add_runtimes(tracker, tracked, set, found);
}

void runtime_tracker_prepare_family(struct runtime_tracker *tracker, pid_t pid) {
    tracker->prepared = true;
    tracker->is_preparing = true;
    g_autoptr(GArray) family = family_of(pid);
    for (guint i = 0; i < family->len; i++) {
        runtime_tracker_add_running(tracker, g_array_index(family, pid_t, i));
        while (tracker->attaching.head)
            attachment_wait(g_queue_pop_head(&tracker->attaching));
    }
    tracker->is_preparing = false;
}

void runtime_tracker_prepare_later(struct runtime_tracker *tracker, const char *const *attached) {
    tracker->prepared = true;
    for (size_t i = 0; attached && runtimes[i]; i++)
        if (runtimes[i]->attach && !g_strv_contains(attached, runtimes[i]->name))
            tracker->left_alone |= 1U << i;
}

static void explain_unnamed(const struct runtime_tracker *tracker,
                            const struct tracked_process *tracked) {
    const struct launched_process *process = &tracked->process;
    bool is_unnamed = !tracked->was_publishing && ran_unpublished_code(process);
    for (size_t i = 0; runtimes[i] && is_unnamed; i++) {
        if (!(tracked->runtimes >> i & 1))
            continue;
        const char *remedy = runtimes[i]->remedy ? runtimes[i]->remedy(process) : NULL;
        if (tracker->left_alone >> i & 1 && !process->journal_folder)
            note_unnamed(process, "--all attaches to it only with --publish %s", runtimes[i]->name);
        else if (remedy)
            note_unnamed(process, "%s", remedy);
    }
    if (!tracker->launch)
        note_not_publishing(tracked);
}

static void call_after_process(struct runtime_tracker *tracker,
                               const struct tracked_process *tracked, struct profile *profile) {
    explain_unnamed(tracker, tracked);
    for (size_t i = 0; tracker->launch && runtimes[i]; i++)
        if (tracked->runtimes >> i & 1 && runtimes[i]->after_process)
            runtimes[i]->after_process(&tracked->process, tracker->files, profile);
}

/* After an exec, the files of its pid are another program's. */
static void end_tracked(struct runtime_tracker *tracker, struct tracked_process *tracked,
                        const struct task_event *event, struct profile *profile) {
    g_hash_table_remove(tracker->processes, GINT_TO_POINTER(event->pid));
    tracked->ended = event->type == TASK_EXIT ? clock_now_ns() : event->time;
    temporary_files_set_end(tracker->files, tracked->ended);
    call_after_process(tracker, tracked, profile);
    temporary_files_set_end(tracker->files, TIME_NEVER);
    if (tracked->attachments->len > 0)
        g_queue_push_tail(&tracker->ended, tracked);
    else
        tracked_free(tracker, tracked, profile);
}

static const char *reach_folder_of(struct runtime_tracker *tracker,
                                   const struct task_event *event) {
    g_autofree char *folder = g_path_get_dirname(event->text);
    return temporary_files_reach_folder(tracker->files, event->pid, folder);
}

static void take_mapping(struct runtime_tracker *tracker, const struct task_event *event) {
    runtime_set set = runtimes_of_file(tracker, event->text);
    bool is_dump = mapped_file_name(event->text).kind == FILE_JITDUMP;
    struct tracked_process *tracked = find_tracked(tracker, event->pid);
    g_autofree char *path = lasting_path(event->text);
    if (tracked && !tracked->process.journal_folder && pid_in_path(path, FILE_JOURNAL))
        tracked->process.journal_folder = reach_folder_of(tracker, event);
    if (!set && !is_dump)
        return;
    if (!tracked)
        tracked = track(tracker, event->pid, NULL);
    if (set && !tracked->process.runtime_file)
        tracked->process.runtime_file = g_strdup(event->text);
    add_runtimes(tracker, tracked, set, event->time);
    /* The first jitdump is the runtime's. A later one belongs to a library with its own JIT. */
    if (is_dump && !tracked->process.dump_folder)
        tracked->process.dump_folder = reach_folder_of(tracker, event);
}

void runtime_tracker_take_event(struct runtime_tracker *tracker, const struct task_event *event,
                                bool process_ended, struct profile *profile) {
    if (!tracker->prepared)
        return;
    struct tracked_process *tracked = find_tracked(tracker, event->pid);
    if (event->type == TASK_MAP) {
        take_mapping(tracker, event);
    } else if (tracked &&
               (process_ended || (event->type == TASK_EXEC && event->time > tracked->found))) {
        end_tracked(tracker, tracked, event, profile);
    } else if (!tracked && event->type == TASK_FORK) {
        const struct tracked_process *parent = find_tracked(tracker, event->parent.pid);
        if (parent)
            track(tracker, event->pid, parent);
    }
}

void runtime_tracker_count_sample(struct runtime_tracker *tracker, const struct sample *sample,
                                  const struct process_table *processes) {
    struct tracked_process *tracked = find_tracked(tracker, sample->pid);
    if (!tracked)
        return;
    const struct recorded_process *process =
        process_table_find(processes, sample->pid, sample->time);
    const struct mapping *mapping =
        recorded_process_mapping(process, sample->registers.pc, sample->time);
    const struct code_source *list =
        process ? process_code_newest(process->code, CODE_FORMAT_GDB_LIST) : NULL;
    tracked->process.registered_code |= list && list->list_state.had_code;
    tracked->process.memory_forbidden |= list && list->list_state.forbidden;
    tracked->in_window = true;
    tracked->process.samples++;
    tracked->process.generated_samples += mapping && !mapping->binary;
}

void runtime_tracker_await_names(const struct runtime_tracker *tracker) {
    uint64_t longest = 0;
    g_autoptr(GList) live = g_hash_table_get_values(tracker->processes);
    for (const GList *each = live; each; each = each->next)
        for (size_t i = 0; runtimes[i]; i++)
            if (((const struct tracked_process *)each->data)->runtimes >> i & 1)
                longest = MAX(longest, runtimes[i]->names_late_ns);
    g_usleep(longest / 1000);
}

static bool has_returned(const struct attachment *attachment) {
    return !attachment->thread || attachment->returned;
}

void runtime_tracker_join_attaches(struct runtime_tracker *tracker) {
    for (GList *each = tracker->attaching.head, *next; each; each = next) {
        next = each->next;
        if (!has_returned(each->data))
            continue;
        attachment_wait(each->data);
        g_queue_delete_link(&tracker->attaching, each);
    }
}

uint64_t runtime_tracker_attaching_since(const struct runtime_tracker *tracker) {
    uint64_t since = TIME_NEVER;
    for (const GList *each = tracker->attaching.head; each; each = each->next)
        since = MIN(since, ((const struct attachment *)each->data)->code_from);
    return since;
}

/* As of the last call of runtime_tracker_join_attaches. */
static bool is_being_attached(struct runtime_tracker *tracker,
                              const struct tracked_process *tracked) {
    for (guint i = 0; i < tracked->attachments->len; i++)
        if (g_queue_find(&tracker->attaching, tracked->attachments->pdata[i]))
            return true;
    return false;
}

static void add_folders(GHashTable *folders, const struct tracked_process *tracked) {
    g_hash_table_add(folders, (gpointer)tracked->process.tmp_folder);
    g_hash_table_add(folders, (gpointer)tracked->process.dump_folder);
    g_hash_table_add(folders, (gpointer)tracked->process.journal_folder);
}

void runtime_tracker_flush(struct runtime_tracker *tracker, uint64_t time,
                           struct profile *profile) {
    g_autoptr(GHashTable) folders = g_hash_table_new(NULL, NULL);
    for (guint left = tracker->ended.length; left > 0; left--) {
        struct tracked_process *tracked = g_queue_pop_head(&tracker->ended);
        if (tracked->ended < time && !is_being_attached(tracker, tracked)) {
            tracked_free(tracker, tracked, profile);
        } else {
            add_folders(folders, tracked);
            g_queue_push_tail(&tracker->ended, tracked);
        }
    }
    g_autoptr(GList) live = g_hash_table_get_values(tracker->processes);
    for (const GList *each = live; each; each = each->next) {
        struct tracked_process *tracked = each->data;
        add_folders(folders, tracked);
        if (!tracked->in_window || is_being_attached(tracker, tracked))
            continue;
        tracked->in_window = false;
        explain_unnamed(tracker, tracked);
        for (guint i = 0; i < tracked->attachments->len; i++)
            attachment_describe(tracked->attachments->pdata[i], profile);
    }
    unnamed_processes_describe(tracker->unnamed, profile);
    temporary_files_remove_older(tracker->files, time, folders);
    g_hash_table_remove_all(tracker->by_path);
}

void runtime_tracker_finish(struct runtime_tracker *tracker, struct profile *profile) {
    g_queue_clear(&tracker->attaching);
    g_autoptr(GList) live = g_hash_table_get_values(tracker->processes);
    for (const GList *each = live; each; each = each->next) {
        call_after_process(tracker, each->data, profile);
        g_queue_push_tail(&tracker->ended, each->data);
    }
    while (tracker->ended.head)
        tracked_free(tracker, g_queue_pop_head(&tracker->ended), profile);
    unnamed_processes_finish(tracker->unnamed, profile);
    temporary_files_remove(tracker->files);
    for (size_t i = 0; runtimes[i]; i++)
        if (tracker->launch && runtimes[i]->clean_up)
            runtimes[i]->clean_up(tracker->launch);
    g_hash_table_unref(tracker->processes);
    g_hash_table_unref(tracker->by_path);
    g_free(tracker);
}
