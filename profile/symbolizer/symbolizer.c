#include "profile/symbolizer/symbolizer.h"

#include <inttypes.h>
#include <string.h>

#include "profile/symbolizer/code_source.h"
#include "profile/symbolizer/generated_code.h"
#include "profile/symbolizer/kernel_symbols.h"
#include "profile/symbolizer/remapped_text.h"

#define KERNEL_FILE "/proc/kallsyms"

struct symbolizer {
    struct session session;
    GHashTable *processes; /* by pid, the latest of each */
    GHashTable *binaries;  /* by what identifies a file */
    GPtrArray *all_binaries;
    struct kernel_symbols *kernel;
    GThread *kernel_reader; /* returns them */
};

struct symbolizer *symbolizer_new(const struct symbolizer_options *options) {
    struct symbolizer *symbolizer = g_new0(struct symbolizer, 1);
    session_init(&symbolizer->session, options);
    symbolizer->processes =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)recorded_process_free);
    symbolizer->binaries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    symbolizer->all_binaries = g_ptr_array_new_with_free_func((GDestroyNotify)binary_free);
    return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer) {
    if (!symbolizer)
        return;
    g_hash_table_unref(symbolizer->processes);
    g_hash_table_unref(symbolizer->binaries);
    g_ptr_array_unref(symbolizer->all_binaries);
    kernel_symbols_free(symbolizer->kernel_reader ? g_thread_join(symbolizer->kernel_reader)
                                                  : symbolizer->kernel);
    session_clear(&symbolizer->session);
    g_free(symbolizer);
}

static struct recorded_process *latest(const struct symbolizer *symbolizer, pid_t pid) {
    return g_hash_table_lookup(symbolizer->processes, GINT_TO_POINTER(pid));
}

static struct recorded_process *begin(struct symbolizer *symbolizer, pid_t pid, uint64_t time) {
    struct recorded_process *process = recorded_process_new(pid, time);
    process->previous = latest(symbolizer, pid);
    g_hash_table_steal(symbolizer->processes, GINT_TO_POINTER(pid));
    g_hash_table_insert(symbolizer->processes, GINT_TO_POINTER(pid), process);
    return process;
}

static struct recorded_process *present(struct symbolizer *symbolizer, pid_t pid) {
    struct recorded_process *process = latest(symbolizer, pid);
    if (!process) {
        process = begin(symbolizer, pid, 0);
        recorded_process_observe(process, &symbolizer->session);
    }
    return process;
}

void symbolizer_fork(struct symbolizer *symbolizer, pid_t parent, pid_t child, uint64_t time) {
    /* perf makes up a fork at time 0 for each process that was already there. */
    if (parent == child || (!time && symbolizer->session.options.clock != SAMPLE_CLOCK_NONE))
        return;
    struct recorded_process *process = begin(symbolizer, child, time);
    for (struct recorded_process *old = process->previous; old && !old->pid_reused;
         old = old->previous)
        old->pid_reused = true;
    process->born_after = session_earliest(&symbolizer->session, time);
    process->parent = latest(symbolizer, parent);
    if (!process->parent)
        return;
    process->root = process->parent->root;
    process->is_jvm = process->parent->is_jvm;
    process->generates_code = process->parent->generates_code;
    if (process->generates_code)
        recorded_process_observe(process, &symbolizer->session);
}

void symbolizer_exec(struct symbolizer *symbolizer, pid_t pid, uint64_t time) {
    struct recorded_process *process = begin(symbolizer, pid, time);
    struct recorded_process *old = process->previous;
    /* What the new program publishes is younger than this, and what the old one did is void. */
    process->born_after = session_earliest(&symbolizer->session, time);
    if (old) {
        old->became = process;
        process->root = old->root;
        process->identified = old->identified;
        process->identity = old->identity;
        process->identity.clock.monotonic = CLOCK_OFFSET_UNKNOWN; /* an exec may change it */
    }
    recorded_process_observe(process, &symbolizer->session);
}

void symbolizer_exit(struct symbolizer *symbolizer, pid_t pid, uint64_t time) {
    struct session *session = &symbolizer->session;
    struct recorded_process *process = latest(symbolizer, pid);
    if (process && process->generates_code && session->options.live)
        code_source_hold_perf_map(process, session);
    for (; process && !process->gone_by; process = process->previous)
        process->gone_by = session_latest(session, time);
}

static struct binary *binary_for(struct symbolizer *symbolizer,
                                 const struct recorded_process *process,
                                 const struct mapping_event *event, enum file_role role) {
    g_autofree char *id = build_id_path(&event->build_id, "", "");
    char *key =
        g_strdup_printf("%d %" PRIu64 " %s %s", process->root, event->inode, id, event->path);
    struct binary *binary = g_hash_table_lookup(symbolizer->binaries, key);
    if (!binary || mapped_file_superseded(&binary->file, &symbolizer->session, event->time)) {
        binary = binary_new(&symbolizer->session, event, role, process->root);
        g_ptr_array_add(symbolizer->all_binaries, binary);
    }
    g_hash_table_replace(symbolizer->binaries, key, binary);
    return binary;
}

static void note_generator(struct recorded_process *process, struct session *session) {
    process->generates_code = true;
    if (!process->searched) {
        process->searched = true;
        /* It may have changed its root or its user since the exec. */
        recorded_process_observe(process, session);
        code_source_search(process, session);
    }
    if (session->options.live)
        code_source_hold_perf_map(process, session);
}

void symbolizer_mmap(struct symbolizer *symbolizer, const struct mapping_event *event) {
    if (!event->length || event->length > UINT64_MAX - event->start)
        return;
    struct session *session = &symbolizer->session;
    struct recorded_process *process = present(symbolizer, event->pid);
    process->gone_by = 0; /* only its first thread has gone */
    enum file_role role;
    g_autofree char *path = mapped_file_classify(event->path, &role);
    struct mapping_event plain = *event;
    plain.path = path;
    bool no_file = role == FILE_BINARY && mapping_holds_no_file(path);
    if (no_file || role != FILE_BINARY)
        note_generator(process, session);
    if (role == FILE_JOURNAL || role == FILE_JITDUMP) {
        code_source_add(process, session, &plain, role);
        return;
    }
    process->is_jvm |= g_str_has_suffix(path, "/libjvm.so");
    process->reports_late |= g_str_has_suffix(path, "/libperf-jvmti.so");
    /* A 32-bit process has another vDSO than ours. */
    if (strcmp(path, VDSO_PATH) == 0 && plain.start <= UINT32_MAX)
        plain.path = "[vdso32]";
    remapped_text_map(process, session, &plain,
                      no_file ? NULL : binary_for(symbolizer, process, &plain, role));
}

static struct recorded_process *process_at(const struct symbolizer *symbolizer, pid_t pid,
                                           uint64_t time) {
    struct recorded_process *process = latest(symbolizer, pid);
    while (process && process->previous && process->began > time)
        process = process->previous;
    return process;
}

static uint64_t file_offset(const struct mapping *mapping, uint64_t address) {
    return address - mapping->span.address + mapping->offset;
}

static const struct location *locate_in(struct session *session, struct recorded_process *process,
                                        const struct mapping *mapping, uint64_t address,
                                        uint64_t time) {
    if (!mapping || !mapping->binary) {
        const struct location *location = generated_locate(session, process, address, time);
        if (mapping || location->naming != NAMING_UNNAMED)
            return location;
        return location_unnamed(session->locations, NULL, DOUBT_NOT_MAPPED, UNKNOWN_FRAME_NAME);
    }
    /* Only the journal has an image's inlined frames, and its names as they were given. */
    bool is_image = mapping->binary->file.role == FILE_IMAGE;
    const struct location *location =
        is_image ? generated_locate_timed(session, process, address, time) : NULL;
    if (!location)
        location = binary_locate(mapping->binary, session, file_offset(mapping, address));
    if (location->naming == NAMING_NAMED || !process->generates_code ||
        recorded_process_rival(process, address, mapping))
        return location;
    /* Runtimes also publish code in files: V8's builtins, or a code cache of their own. */
    const struct location *published = generated_locate(session, process, address, time);
    return published->naming == NAMING_UNNAMED ? location : published;
}

/* Without times, every program that had the pid and every mapping that had the address counts. */
static const struct location *locate_timeless(struct symbolizer *symbolizer, pid_t pid,
                                              uint64_t address) {
    struct session *session = &symbolizer->session;
    struct recorded_process *process = latest(symbolizer, pid);
    const struct mapping *mapping = NULL;
    while (process && !(mapping = recorded_process_mapping(process, address, TIME_LATEST)))
        process = process->previous;
    if (!mapping)
        return location_unnamed(session->locations, NULL, DOUBT_NOT_MAPPED, UNKNOWN_FRAME_NAME);
    const struct location *one = locate_in(session, process, mapping, address, TIME_LATEST);
    for (; process; process = process->previous) {
        const struct mapping *rival = recorded_process_rival(process, address, mapping);
        const struct location *other =
            rival ? locate_in(session, process, rival, address, TIME_LATEST) : one;
        if (other != one)
            return location_ambiguous(session->locations, one->file, DOUBT_OTHER_CLOCK,
                                      one->frames->name, other->frames->name);
    }
    return one;
}

const struct location *symbolizer_locate(struct symbolizer *symbolizer, pid_t pid, uint64_t time,
                                         uint64_t address) {
    struct session *session = &symbolizer->session;
    if (session->options.clock == SAMPLE_CLOCK_NONE)
        return locate_timeless(symbolizer, pid, address);
    struct recorded_process *process = process_at(symbolizer, pid, time);
    if (!process)
        return location_unnamed(session->locations, NULL, DOUBT_NOT_MAPPED, UNKNOWN_FRAME_NAME);
    const struct mapping *mapping = recorded_process_mapping(process, address, time);
    return locate_in(session, process, mapping, address, time);
}

void symbolizer_release_removed_files(struct symbolizer *symbolizer) {
    struct removed_files *files = &symbolizer->session.keeper.removed;
    bool had_all = g_hash_table_size(files->dropped) == 0;
    removed_files_release(files);
    if (had_all && g_hash_table_size(files->dropped) > 0)
        session_warn(&symbolizer->session,
                     "the history that runtimes dropped does not fit in %" PRIu64 " MiB, so the "
                     "oldest names are lost; raise STUBSCOPE_DISK_LIMIT, or record for less long",
                     files->memory_limit >> 20);
}

static gpointer read_kernel(gpointer options) {
    return kernel_symbols_read(options);
}

void symbolizer_prepare_kernel(struct symbolizer *symbolizer) {
    if (!symbolizer->kernel && !symbolizer->kernel_reader)
        symbolizer->kernel_reader =
            g_thread_try_new("kallsyms", read_kernel, &symbolizer->session.options, NULL);
}

const struct location *symbolizer_locate_kernel(struct symbolizer *symbolizer, uint64_t address) {
    struct locations *locations = symbolizer->session.locations;
    if (symbolizer->kernel_reader)
        symbolizer->kernel = g_thread_join(g_steal_pointer(&symbolizer->kernel_reader));
    if (!symbolizer->kernel)
        symbolizer->kernel = kernel_symbols_read(&symbolizer->session.options);
    const struct location *location = locations_recall(locations, symbolizer->kernel, address);
    if (location)
        return location;
    enum doubt doubt;
    struct frame frame = {kernel_symbols_find(symbolizer->kernel, address, &doubt), FRAME_KERNEL};
    location = frame.name ? location_named(locations, KERNEL_FILE, &frame, 1)
                          : location_unnamed(locations, KERNEL_FILE, doubt, "[kernel]");
    return locations_remember(locations, symbolizer->kernel, address, location);
}

bool symbolizer_frameless(struct symbolizer *symbolizer, pid_t pid, uint64_t time, uint64_t address,
                          uint64_t *offset) {
    struct session *session = &symbolizer->session;
    struct recorded_process *process = process_at(symbolizer, pid, time);
    const struct mapping *mapping = recorded_process_mapping(process, address, time);
    if (mapping && mapping->binary)
        return binary_frameless(mapping->binary, session, file_offset(mapping, address), offset);
    return generated_frameless(session, process, address, time, offset);
}

const GPtrArray *symbolizer_warnings(const struct symbolizer *symbolizer) {
    return symbolizer->session.warnings;
}
