#include "profile/runtimes/runtime_tracker.h"

#include "base/paths.h"
#include "profile/code/find.h"
#include "profile/runtimes/runtime.h"
#include "profile/runtimes/unnamed_processes.h"

/* A bit for each entry of `runtimes`. */
typedef unsigned runtime_set;

struct tracked_process {
    struct launched_process process;
    runtime_set runtimes;
    bool was_running;    /* before the recording began */
    bool was_publishing; /* by then */
};

struct runtime_tracker {
    bool prepared;
    const struct launch *launch; /* NULL with -p */
    struct temporary_files *files;
    struct unnamed_processes *unnamed;
    GPtrArray *attachments;
    guint returned_count;  /* of the first attachments, whose hooks have all returned */
    GPtrArray *attached;   /* their tracked processes, also those that have ended */
    GHashTable *processes; /* by pid: the live processes that run a runtime or have a jitdump */
    GHashTable *by_path;   /* runtime_set by path, since the same files come again and again */
};

static void tracked_clear(gpointer data) {
    struct tracked_process *tracked = data;
    g_strfreev(tracked->process.arguments);
    g_strfreev(tracked->process.environment);
}

static void tracked_release(gpointer tracked) {
    g_rc_box_release_full(tracked, tracked_clear);
}

struct runtime_tracker *runtime_tracker_new(void) {
    struct runtime_tracker *tracker = g_new0(struct runtime_tracker, 1);
    tracker->files = temporary_files_new();
    tracker->unnamed = unnamed_processes_new();
    tracker->attachments = g_ptr_array_new();
    tracker->attached = g_ptr_array_new_with_free_func(tracked_release);
    tracker->processes = g_hash_table_new_full(NULL, NULL, NULL, tracked_release);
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
    struct tracked_process *tracked = g_rc_box_new0(struct tracked_process);
    tracked->runtimes = parent ? parent->runtimes : 0;
    tracked->process = (struct launched_process){
        .pid = pid,
        .inner_pid = is_alive ? identity.inner_pid : pid,
        .launch = tracker->launch,
        .unnamed = tracker->unnamed,
        .inherited_names = parent && process_published(&parent->process),
        .runtime_file = parent ? parent->process.runtime_file : NULL,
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
                         runtime_set set) {
    for (size_t i = 0; runtimes[i]; i++) {
        if (!((set & ~tracked->runtimes) >> i & 1) || !runtimes[i]->attach)
            continue;
        g_ptr_array_add(tracker->attached, g_rc_box_acquire(tracked));
        g_ptr_array_add(tracker->attachments,
                        attachment_start(runtimes[i], &tracked->process, tracked->was_running));
    }
    tracked->runtimes |= set;
}

static void note_not_publishing(const struct tracked_process *tracked) {
    const struct launched_process *process = &tracked->process;
    if (tracked->was_running ? tracked->was_publishing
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

static void prepare_process(struct runtime_tracker *tracker, pid_t pid) {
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
    tracked->was_running = true;
    add_runtimes(tracker, tracked, set);
    for (guint i = 0; i < tracker->attachments->len; i++)
        attachment_wait(tracker->attachments->pdata[i]);
    tracked->was_publishing = is_publishing(pid);
}

void runtime_tracker_prepare_family(struct runtime_tracker *tracker, pid_t pid) {
    tracker->prepared = true;
    g_autoptr(GArray) family = family_of(pid);
    for (guint i = 0; i < family->len; i++)
        prepare_process(tracker, g_array_index(family, pid_t, i));
}

static void call_after_process(struct runtime_tracker *tracker,
                               const struct tracked_process *tracked, struct profile *profile) {
    const struct launched_process *process = &tracked->process;
    for (size_t i = 0; runtimes[i] && !tracked->was_publishing && ran_unpublished_code(process);
         i++) {
        bool has_remedy = tracked->runtimes >> i & 1 && runtimes[i]->remedy;
        const char *remedy = has_remedy ? runtimes[i]->remedy(process) : NULL;
        if (remedy)
            note_unnamed(process, "%s", remedy);
    }
    if (tracker->launch) {
        for (size_t i = 0; runtimes[i]; i++)
            if (tracked->runtimes >> i & 1 && runtimes[i]->after_process)
                runtimes[i]->after_process(process, tracker->files, profile);
    } else {
        note_not_publishing(tracked);
    }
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
        tracked->process.runtime_file = g_intern_string(event->text);
    add_runtimes(tracker, tracked, set);
    /* The first jitdump is the runtime's. A later one belongs to a library with its own JIT. */
    if (is_dump && !tracked->process.dump_folder)
        tracked->process.dump_folder = reach_folder_of(tracker, event);
}

void runtime_tracker_take_event(struct runtime_tracker *tracker, const struct task_event *event,
                                bool process_ended, struct profile *profile) {
    if (!tracker->prepared)
        return;
    const struct tracked_process *tracked = find_tracked(tracker, event->pid);
    if (event->type == TASK_MAP) {
        take_mapping(tracker, event);
    } else if (tracked && (process_ended || event->type == TASK_EXEC)) {
        temporary_files_set_end(tracker->files, process_ended ? TIME_NEVER : event->time);
        call_after_process(tracker, tracked, profile);
        temporary_files_set_end(tracker->files, TIME_NEVER);
        g_hash_table_remove(tracker->processes, GINT_TO_POINTER(event->pid));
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
    tracked->process.samples++;
    tracked->process.generated_samples += mapping && !mapping->binary;
}

uint64_t runtime_tracker_attaching_since(struct runtime_tracker *tracker) {
    for (; tracker->returned_count < tracker->attachments->len; tracker->returned_count++) {
        struct attachment *attachment = tracker->attachments->pdata[tracker->returned_count];
        if (attachment->thread && !attachment->returned)
            return attachment->began;
        attachment_wait(attachment);
    }
    return TIME_NEVER;
}

void runtime_tracker_finish(struct runtime_tracker *tracker, struct profile *profile) {
    GHashTableIter each;
    gpointer tracked;
    g_hash_table_iter_init(&each, tracker->processes);
    while (g_hash_table_iter_next(&each, NULL, &tracked))
        call_after_process(tracker, tracked, profile);
    for (guint i = 0; i < tracker->attachments->len; i++)
        attachment_finish(tracker->attachments->pdata[i], tracker->files, profile);
    g_ptr_array_unref(tracker->attachments);
    g_ptr_array_unref(tracker->attached);
    unnamed_processes_finish(tracker->unnamed, profile);
    temporary_files_remove(tracker->files);
    for (size_t i = 0; runtimes[i]; i++)
        if (tracker->launch && runtimes[i]->clean_up)
            runtimes[i]->clean_up(tracker->launch);
    g_hash_table_unref(tracker->processes);
    g_hash_table_unref(tracker->by_path);
    g_free(tracker);
}
