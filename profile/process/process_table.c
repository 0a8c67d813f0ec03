#include "profile/process/process_table.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "base/file.h"
#include "base/paths.h"
#include "profile/code/find.h"
#include "profile/code/follow.h"
#include "profile/process/cgroup_owners.h"
#include "profile/process/remapped_text.h"
#include "profile/process/root_cache.h"
#include "profile/process/threads.h"
#include "profile/runtimes/names.h"

/* A process's start is known to a clock tick, and a recording's to a second. */
#define START_SLACK_US G_USEC_PER_SEC
/* perf's JVMTI agent stamps code when it hears of it, which was seen to take this long. */
#define JVMTI_DELAY_NS 12000000
/* A compiler that make runs again and again should be read once. */
#define IDLE_BINARY_NS (60 * NS_PER_SECOND)
#define DAMAGE_KEPT_MAX 100
/* A smaller difference may come from our being preempted between the readings of two clocks. */
#define CLOCK_STEP_NS 1000000

struct process_table {
    struct recording_info recording;
    GPtrArray *processes;
    GHashTable *latest_by_pid;
    struct threads *threads;
    struct cgroup_owners *cgroups;
    GPtrArray *binaries;
    GHashTable *binary_by_identity;
    struct root_cache roots;
    GPtrArray *damage; /* of evicted processes */
    uint64_t removals;
    pid_t started_by_perf;
};

struct process_table *process_table_new(const struct recording_info *recording) {
    struct process_table *table = g_new(struct process_table, 1);
    *table = (struct process_table){
        .recording = *recording,
        .processes = g_ptr_array_new_with_free_func((GDestroyNotify)recorded_process_free),
        .latest_by_pid = g_hash_table_new(NULL, NULL),
        .threads = threads_new(),
        .cgroups = cgroup_owners_new(),
        .binaries = g_ptr_array_new_with_free_func((GDestroyNotify)binary_free),
        .binary_by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .damage = g_ptr_array_new_with_free_func(g_free),
    };
    root_cache_init(&table->roots);
    return table;
}

void process_table_free(struct process_table *table) {
    g_ptr_array_unref(table->processes);
    g_hash_table_unref(table->latest_by_pid);
    threads_free(table->threads);
    cgroup_owners_free(table->cgroups);
    g_ptr_array_unref(table->binaries);
    g_hash_table_unref(table->binary_by_identity);
    root_cache_clear(&table->roots);
    g_ptr_array_unref(table->damage);
    g_free(table);
}

const struct recording_info *process_table_recording(const struct process_table *table) {
    return &table->recording;
}

const GPtrArray *process_table_processes(const struct process_table *table) {
    return table->processes;
}

static struct recorded_process *latest(const struct process_table *table, pid_t pid) {
    return g_hash_table_lookup(table->latest_by_pid, GINT_TO_POINTER(pid));
}

struct recorded_process *process_table_find(const struct process_table *table, pid_t pid,
                                            uint64_t time) {
    struct recorded_process *process = latest(table, pid);
    while (process && process->previous && process->began > time &&
           table->recording.clock.kind != SAMPLE_CLOCK_NONE)
        process = process->previous;
    return process;
}

struct threads *process_table_threads(const struct process_table *table) {
    return table->threads;
}

struct cgroup_owners *process_table_cgroups(const struct process_table *table) {
    return table->cgroups;
}

static struct gdb_list *gdb_list_of(const struct recorded_process *process) {
    const struct code_source *source = process_code_newest(process->code, CODE_FORMAT_GDB_LIST);
    return source ? source->list : NULL;
}

static void end_process(struct recorded_process *process, uint64_t time) {
    process->ended = process->ended ?: time;
    process->code->ended = true;
    process_code_refresh(process->code);
    if (gdb_list_of(process))
        gdb_list_stop(gdb_list_of(process));
}

static struct recorded_process *begin_process(struct process_table *table, pid_t pid,
                                              uint64_t time) {
    struct recorded_process *process = recorded_process_new(&table->recording.clock, pid, time);
    process->previous = latest(table, pid);
    if (process->previous)
        end_process(process->previous, time);
    g_hash_table_insert(table->latest_by_pid, GINT_TO_POINTER(pid), process);
    g_ptr_array_add(table->processes, process);
    return process;
}

/* Looks the process up in /proc, if the one there is the one that was recorded. */
static void identify(struct process_table *table, struct process_code *code) {
    /* Most processes are gone by now, which this finds out the fastest. */
    if (code->clock->live && kill(code->pid, 0) != 0 && errno == ESRCH)
        return;
    struct process_identity identity;
    if (!process_identify(code->pid, &identity, NULL) ||
        identity.started > recording_clock_latest(code->clock, code->began) ||
        identity.started + START_SLACK_US < code->born_after)
        return;
    code->identity = identity;
    code->identified = true;
    code->born_after = MAX(code->born_after, identity.started);
    root_cache_get(&table->roots, code->pid, &code->root);
}

static void inherit_gdb_list(const struct process_table *table, struct recorded_process *child,
                             const struct gdb_list *list) {
    const GArray *descriptors = gdb_list_descriptors(list);
    for (guint i = 0; i < descriptors->len; i++)
        process_code_add_descriptor(child->code, g_array_index(descriptors, uint64_t, i));
    gdb_list_watch(gdb_list_of(child), table->recording.sample_period);
}

static void apply_fork(struct process_table *table, const struct task_event *event) {
    struct recorded_process *process = begin_process(table, event->pid, event->time);
    for (struct recorded_process *old = process->previous; old && !old->code->pid_reused;
         old = old->previous)
        old->code->pid_reused = true;
    const struct recorded_process *parent = process->parent = latest(table, event->parent.pid);
    if (!parent)
        return;
    process->code->has_parent_code = true;
    process->code->root = parent->code->root;
    process->code->shared_with_forks = parent->code->shared_with_forks;
    process->is_jvm = parent->is_jvm;
    process->frame_pointers = parent->frame_pointers;
    process->generates_code = parent->generates_code;
    if (process->generates_code)
        identify(table, process->code);
    if (gdb_list_of(parent))
        inherit_gdb_list(table, process, gdb_list_of(parent));
}

static void apply_exec(struct process_table *table, const struct task_event *event) {
    struct recorded_process *process = begin_process(table, event->pid, event->time);
    struct recorded_process *old = process->previous;
    if (old) {
        old->became = process;
        /* An exec may enter a time namespace, and /proc may have shown us the later one. */
        old->code->identity.clock.monotonic = CLOCK_OFFSET_UNKNOWN;
        process->code->root = old->code->root;
        process->code->identified = old->code->identified;
        process->code->identity = old->code->identity;
    }
    identify(table, process->code);
}

/* Some runtimes remove their files as they exit. */
static void hold_published_files(struct recorded_process *process) {
    if (!process->generates_code || !process->code->clock->live)
        return;
    process_code_follow_files(process->code);
    process_code_perf_map(process->code);
}

static void apply_exit(struct process_table *table, const struct task_event *event) {
    struct recorded_process *process = latest(table, event->pid);
    if (!process)
        return;
    int64_t gone_by = recording_clock_latest(&table->recording.clock, event->time);
    for (struct recorded_process *each = process; each && !each->code->gone_by;
         each = each->previous)
        each->code->gone_by = gone_by;
    hold_published_files(process);
    end_process(process, event->time);
}

static struct binary *binary_for(struct process_table *table, int root,
                                 const struct task_event *event) {
    g_autofree char *id = build_id_path(&event->map.build_id, "", "");
    char *key = g_strdup_printf("%d %" PRIu64 " %s %s", root, event->map.inode, id, event->text);
    struct binary *binary = g_hash_table_lookup(table->binary_by_identity, key);
    if (!binary || mapped_file_superseded(&binary->file, &table->recording.clock, event->time)) {
        binary = binary_new(&table->recording, event, root);
        g_ptr_array_add(table->binaries, binary);
    }
    g_hash_table_replace(table->binary_by_identity, key, binary);
    return binary;
}

/* It may have changed its root or its user since the exec. On a noexec mount, journals and jitdumps
 * are mapped without an event, so /proc is searched too. */
static void notice_generator(struct process_table *table, struct recorded_process *process,
                             const struct task_event *event, bool is_published) {
    process->generates_code = true;
    if (!process->searched)
        identify(table, process->code);
    process_code_add_mapped(process->code, event->text, event->time);
    if (!process->searched || (is_published && process->code->clock->live))
        process_code_search(process->code);
    process->searched = true;
    hold_published_files(process);
}

/* Reading begins with the JIT's file, since news of its first code would come too late. */
static void watch_gdb_list(const struct process_table *table, struct recorded_process *process,
                           struct binary *binary, const struct task_event *event) {
    uint64_t linked = binary ? binary_jit_descriptor(binary) : 0;
    if (linked) {
        uint64_t mapped = elf_layout_address(binary_layout(binary), event->map.offset);
        process_code_add_descriptor(process->code, event->map.start - mapped + linked);
    }
    /* Nothing else writes to the JVM agent's list, and its journal has the same code. */
    if (linked && !strstr(event->text, "stubscope-jvmti"))
        gdb_list_watch(gdb_list_of(process), table->recording.sample_period);
    else if (!binary && gdb_list_of(process))
        gdb_list_hasten(gdb_list_of(process));
}

/* `binary` is NULL for memory. */
static void notice_runtime(const struct process_table *table, struct recorded_process *process,
                           const char *path, struct binary *binary) {
    struct process_code *code = process->code;
    bool is_php = is_php_file(path), is_jvm = is_jvm_library(path);
    bool stamps_late = g_str_has_suffix(path, "/libperf-jvmti.so");
    enum frame_pointers promise = frame_pointers_of_runtime(
        path, code->identified ? code->pid : 0,
        code->pid == table->started_by_perf ? table->recording.perf_arguments : NULL);
    code->shared_with_forks |= is_php;
    code->stamp_delay = stamps_late ? JVMTI_DELAY_NS : code->stamp_delay;
    process->is_jvm |= is_jvm;
    process->frame_pointers = process->frame_pointers ?: promise;
    if (!binary)
        return;
    binary->is_runtime |= promise != FRAME_POINTERS_UNSURE;
    binary->is_ordinary = !is_php && !is_jvm && !stamps_late && !promise;
}

static void apply_mapping(struct process_table *table, struct task_event event) {
    if (event.pid < 0 || !event.map.length || event.map.length > UINT64_MAX - event.map.start)
        return;
    struct recorded_process *process = latest(table, event.pid);
    if (!process)
        identify(table, (process = begin_process(table, event.pid, 0))->code);
    /* If it seemed to have ended, that was only its first thread. */
    process->ended = process->code->gone_by = 0;
    process->code->ended = !table->recording.clock.live;

    g_autofree char *path = lasting_path(event.text);
    event.text = path;
    enum file_kind kind = mapped_file_name(path).kind;
    bool is_published = kind == FILE_JOURNAL || kind == FILE_JITDUMP;
    bool is_memory = kind != FILE_IMAGE && !is_published && mapping_holds_no_file(path);
    if (is_memory || is_published || kind == FILE_IMAGE)
        notice_generator(table, process, &event, is_published);
    if (is_published)
        return;
    /* A 32-bit process has another vDSO than ours. */
    if (strcmp(path, VDSO_PATH) == 0 && event.map.start <= UINT32_MAX)
        event.text = "[vdso32]";
    struct binary *binary = is_memory ? NULL : binary_for(table, process->code->root, &event);
    if (!binary || !binary->is_ordinary)
        notice_runtime(table, process, path, binary);
    if (table->recording.clock.live)
        watch_gdb_list(table, process, binary, &event);
    table->removals += recorded_process_maps_file(process, event.map.start, event.map.length);
    remapped_text_map(process, &(struct mapping){
                                   .span = {event.map.start, event.map.length, .since = event.time},
                                   .offset = event.map.offset,
                                   .binary = binary,
                               });
}

bool process_table_apply(struct process_table *table, const struct task_event *event) {
    bool process_ended = threads_apply(table->threads, event);
    if (process_ended)
        apply_exit(table, event);
    else if (event->type == TASK_MAP)
        apply_mapping(table, *event);
    else if (event->type == TASK_EXEC)
        apply_exec(table, event);
    else if (task_event_forks_process(event))
        apply_fork(table, event);
    else if (event->type == TASK_RENAME && strcmp(event->text, "perf-exec") == 0)
        table->started_by_perf = table->started_by_perf ?: event->pid;
    return process_ended;
}

void process_table_add_running(struct process_table *table, pid_t pid) {
    struct recorded_process *process = begin_process(table, pid, 0);
    process->began = process->previous ? process->previous->ended : 0;
    identify(table, process->code);
}

void process_table_end(struct process_table *table, const struct task_event *exit) {
    threads_end_process(table->threads, *exit);
    apply_exit(table, exit);
}

void process_table_follow_clock(struct process_table *table) {
    uint64_t before = clock_now_ns();
    struct recording_clock now = recording_clock_live();
    if (clock_now_ns() - before < CLOCK_STEP_NS / 2 &&
        ABS(now.realtime_lead - table->recording.clock.realtime_lead) > CLOCK_STEP_NS)
        table->recording.clock = now;
}

static bool has_timed_names(const struct recorded_process *process) {
    return process && (process_code_newest(process->code, CODE_FORMAT_JOURNAL) ||
                       process_code_newest(process->code, CODE_FORMAT_JITDUMP));
}

bool process_table_follow_files(struct process_table *table) {
    bool changed = false;
    for (guint i = 0; i < table->processes->len; i++) {
        const struct recorded_process *process = table->processes->pdata[i];
        changed |= !process->ended && process_code_follow_files(process->code);
    }
    for (guint i = 0; i < table->binaries->len; i++) {
        struct binary *image = table->binaries->pdata[i];
        if (!image->file.is_image || image->file.held < 0)
            continue;
        binary_release_if_removed(image, !has_timed_names(latest(table, image->file.pid)));
        changed |= image->released;
    }
    return changed;
}

void process_table_refresh(struct process_table *table) {
    for (guint i = 0; i < table->processes->len; i++) {
        const struct recorded_process *process = table->processes->pdata[i];
        if (!process->ended)
            process_code_refresh(process->code);
    }
    for (guint i = 0; i < table->binaries->len; i++)
        binary_refresh(table->binaries->pdata[i]);
}

/* A process runs its ancestors' code. A program that an exec replaced shares its perf map with the
 * programs after it. */
static void keep_with_relatives(GHashTable *kept, GHashTable *parents,
                                struct recorded_process *process) {
    for (struct recorded_process *each = process; each; each = each->parent) {
        for (struct recorded_process *later = each; later; later = later->became)
            g_hash_table_add(kept, later);
        if (each->parent && !g_hash_table_add(parents, each->parent))
            return;
    }
}

static void mark_binaries(const struct span_set *mappings, uint64_t time) {
    struct span_cursor cursor = {.set = mappings};
    for (const struct mapping *each; (each = (const struct mapping *)span_cursor_next(&cursor));)
        if (each->binary)
            each->binary->last_used = MAX(each->binary->last_used, time);
}

static void evict_processes(struct process_table *table, GHashTable *kept) {
    g_hash_table_remove_all(table->latest_by_pid);
    gsize count;
    g_autofree gpointer *all = g_ptr_array_steal(table->processes, &count);
    for (gsize i = 0; i < count; i++) {
        struct recorded_process *process = all[i];
        if (!g_hash_table_contains(kept, process)) {
            if (table->damage->len < DAMAGE_KEPT_MAX)
                process_code_list_damage(process->code, table->damage);
            recorded_process_free(process);
            table->removals++;
            continue;
        }
        process->previous = latest(table, process->code->pid);
        g_hash_table_insert(table->latest_by_pid, GINT_TO_POINTER(process->code->pid), process);
        g_ptr_array_add(table->processes, process);
    }
}

static gboolean is_idle(G_GNUC_UNUSED gpointer key, gpointer binary, gpointer time) {
    return ((const struct binary *)binary)->last_used + IDLE_BINARY_NS < *(const uint64_t *)time;
}

static void evict_files(struct process_table *table, uint64_t time) {
    g_autoptr(GHashTable) roots = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < table->processes->len; i++) {
        const struct recorded_process *process = table->processes->pdata[i];
        mark_binaries(&process->mappings.live, time);
        mark_binaries(&process->mappings.ended, time);
        g_hash_table_add(roots, GINT_TO_POINTER(process->code->root));
    }
    g_hash_table_foreach_remove(table->binary_by_identity, is_idle, &time);
    guint count = table->binaries->len;
    for (guint i = table->binaries->len; i-- > 0;) {
        struct binary *binary = table->binaries->pdata[i];
        if (is_idle(NULL, binary, &time))
            g_ptr_array_remove_index_fast(table->binaries, i);
        else
            g_hash_table_add(roots, GINT_TO_POINTER(binary->file.root));
    }
    table->removals += count - table->binaries->len;
    root_cache_keep_only(&table->roots, roots);
}

void process_table_evict(struct process_table *table, uint64_t time, GHashTable *waiting_pids) {
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < table->processes->len; i++) {
        struct recorded_process *process = table->processes->pdata[i];
        if (!process->ended || process->ended >= time ||
            g_hash_table_contains(waiting_pids, GINT_TO_POINTER(process->code->pid)))
            keep_with_relatives(kept, parents, process);
    }
    evict_processes(table, kept);
    /* A child runs what its parent had at the fork. Children come after their parents. */
    for (guint i = 0; i < table->processes->len; i++) {
        struct recorded_process *process = table->processes->pdata[i];
        bool is_waiting = g_hash_table_contains(waiting_pids, GINT_TO_POINTER(process->code->pid));
        process->needed_from = is_waiting ? 0 : time;
        if (process->parent)
            process->parent->needed_from = MIN(process->parent->needed_from,
                                               process->began - MIN(process->began, NS_PER_SECOND));
    }
    for (guint i = 0; i < table->processes->len; i++)
        recorded_process_forget(table->processes->pdata[i]);
    threads_evict(table->threads, time, waiting_pids);
    evict_files(table, time);
}

uint64_t process_table_removals(const struct process_table *table) {
    return table->removals;
}

GPtrArray *process_table_take_damage(struct process_table *table) {
    GPtrArray *messages = table->damage;
    table->damage = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < table->processes->len; i++) {
        const struct recorded_process *process = table->processes->pdata[i];
        process_code_list_damage(process->code, messages);
    }
    return messages;
}
