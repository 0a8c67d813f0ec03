#include "profile/symbolizer/code_source.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "profile/published/jitdump_records.h"
#include "profile/published/process_files.h"
#include "profile/symbolizer/clock_estimate.h"
#include "profile/symbolizer/perf_map_search.h"

#define TABLE_MEMORY_MAX ((size_t)1 << 30)

void code_source_free(struct code_source *source) {
    if (source)
        code_table_free(source->table);
    g_free(source);
}

static pid_t writer_of(const char *path, enum file_role role) {
    if (role == FILE_JITDUMP)
        return jitdump_pid_in_path(path);
    const char *name = strrchr(path, '/') + 1;
    return (pid_t)MIN(g_ascii_strtoull(name + strlen(PERFMAP_FILE_PREFIX), NULL, 10), G_MAXINT);
}

/* Whether the event tells of a file that is not yet among the sources, or of a new version. */
static bool make_way(GPtrArray *sources, const struct session *session,
                     const struct mapping_event *event) {
    for (unsigned i = sources->len; i-- > 0;) {
        struct code_source *earlier = sources->pdata[i];
        if (strcmp(earlier->file.path, event->path) != 0)
            continue;
        /* Of a file that was replaced, only a live recording has the earlier versions. */
        if (!session->options.live ||
            (earlier->file.held >= 0 && earlier->file.inode == event->inode))
            return false;
        if (earlier->file.held < 0)
            g_ptr_array_remove_index(sources, i);
        else
            earlier->unfinished = true;
        break;
    }
    for (unsigned i = 0; sources->len == SOURCES_MAX && i < sources->len; i++)
        if (((const struct code_source *)sources->pdata[i])->unfinished)
            g_ptr_array_remove_index(sources, i);
    return sources->len < SOURCES_MAX;
}

void code_source_add(struct recorded_process *process, struct session *session,
                     const struct mapping_event *event, enum file_role role) {
    bool inherited = !event->time && process->identified &&
                     writer_of(event->path, role) != process->identity.inner_pid;
    if (inherited && process->parent)
        return;
    if (!process->sources)
        process->sources = g_ptr_array_new_with_free_func((GDestroyNotify)code_source_free);
    if (!make_way(process->sources, session, event))
        return;
    struct code_source *source = g_new0(struct code_source, 1);
    source->format = role == FILE_JOURNAL ? CODE_FORMAT_JOURNAL : CODE_FORMAT_JITDUMP;
    source->inherited = inherited;
    source->mapped_at = event->time;
    mapped_file_init(&source->file, session, event, role, process->root);
    g_ptr_array_add(process->sources, source);
}

void code_source_search(struct recorded_process *process, struct session *session) {
    g_autoptr(GArray) mappings = process->identified ? process_mappings(process->pid, NULL) : NULL;
    for (unsigned i = 0; mappings && i < mappings->len; i++) {
        const struct process_mapping *mapping = &g_array_index(mappings, struct process_mapping, i);
        enum code_format format;
        if (mapping->executable || !path_is_published(mapping->path, &format))
            continue;
        const struct mapping_event event = {.pid = process->pid,
                                            .start = mapping->start,
                                            .path = mapping->path,
                                            .inode = mapping->inode};
        code_source_add(process, session, &event,
                        format == CODE_FORMAT_JOURNAL ? FILE_JOURNAL : FILE_JITDUMP);
    }
}

static void report_damage(const struct code_source *source, struct session *session) {
    const struct read_progress *progress = &source->progress;
    const char *path = source->file.path;
    bool is_map = source->format == CODE_FORMAT_PERF_MAP;
    if (progress->skipped)
        session_warn(session, "%s: skipped %" PRIu64 " damaged %s, the first at %s %" PRIu64, path,
                     progress->skipped, is_map ? "lines" : "records", is_map ? "line" : "offset",
                     progress->first_skip);
    /* A runtime that runs on, or that we ended, has more in its buffer: that is no damage. */
    if (progress->cut_short && !session->options.live)
        session_warn(session, "%s: the file ends inside the record at offset %" PRIu64, path,
                     progress->offset);
    if (progress->no_newline)
        session_warn(session, "%s: the last line has no newline, so its name may be cut short",
                     path);
    struct code_table_usage usage = code_table_usage(source->table);
    if (usage.refused || usage.forgotten)
        session_warn(session, "%s: its names need more than 1 GiB, so some were left out", path);
}

/* Takes the descriptor over. */
static void read_table(struct code_source *source, int fd, int64_t clock_offset,
                       struct session *session) {
    source->table = code_table_new(TABLE_MEMORY_MAX);
    g_autoptr(CodeReader) reader = code_reader_new(source->format, fd, source->table);
    code_reader_set_clock(reader, clock_offset);
    g_autoptr(GError) error = NULL;
    bool whole = code_reader_finish(reader, &error);
    source->progress = *code_reader_progress(reader);
    if (source->progress.offset_unknown && !source->progress.untimed &&
        session->options.clock == SAMPLE_CLOCK_MONOTONIC) {
        struct clock_estimate clock =
            estimate_clock(session, fd, &source->progress, source->mapped_at);
        source->clock_error = clock.offset == CLOCK_OFFSET_UNKNOWN ? TIME_LATEST : clock.error;
        if (clock.offset && clock.offset != CLOCK_OFFSET_UNKNOWN) {
            code_table_free(source->table);
            read_table(source, fcntl(fd, F_DUPFD_CLOEXEC, 0), clock.offset, session);
            return;
        }
    }
    source->header = *journal_header(reader);
    bool stopped = source->header.flags & PERFMAP_JOURNAL_STOPPED;
    source->unfinished |= !whole || stopped || journal_end(reader) == JOURNAL_REPLACED;
    if (!whole) {
        session_warn(session, "%s: %s", source->file.path, error->message);
        source->doubt = DOUBT_PUBLISHED_DAMAGED;
    } else {
        source->doubt = stopped ? DOUBT_PUBLISHING_STOPPED : DOUBT_HISTORY_DROPPED;
    }
    report_damage(source, session);
    if (!whole && !source->progress.offset) {
        g_clear_pointer(&source->table, code_table_free);
        source->doubt = DOUBT_PUBLISHED_UNREADABLE;
    }
}

/* For a process that is gone, a journal from our own pid namespace still shows whose it is. */
static bool is_parents_journal(const struct code_source *source, pid_t pid) {
    struct stat own;
    return !source->mapped_at && source->header.pid != (uint32_t)pid &&
           stat("/proc/self/ns/pid", &own) == 0 && own.st_ino == source->header.pid_namespace;
}

static int open_marked(struct code_source *source, const struct recorded_process *process,
                       const struct session *session) {
    enum doubt unused;
    struct stat status;
    int fd = mapped_file_open(&source->file, session, &unused);
    source->doubt = DOUBT_PUBLISHED_UNREADABLE;
    if (fd < 0 || source->format == CODE_FORMAT_JOURNAL || source->inherited ||
        (fstat(fd, &status) == 0 && !written_before(&status, process->born_after) &&
         !written_by_successor(process, session, &status)))
        return fd;
    source->doubt = DOUBT_STALE_MAP;
    close(fd);
    return -1;
}

void code_source_load(struct code_source *source, const struct recorded_process *process,
                      struct session *session) {
    if (source->loaded)
        return;
    source->loaded = true;
    int fd = open_marked(source, process, session);
    /* After an exec, /proc may have shown the namespace of the next program. */
    bool seen = process->identified && !process->became;
    if (fd >= 0)
        read_table(source, fd, seen ? process->identity.clock.monotonic : CLOCK_OFFSET_UNKNOWN,
                   session);
    source->inherited |= is_parents_journal(source, process->pid);
}

static struct code_source *perf_map_of(struct recorded_process *process) {
    if (!process->perf_map) {
        process->perf_map = g_new(struct code_source, 1);
        *process->perf_map = (struct code_source){.format = CODE_FORMAT_PERF_MAP, .file.held = -1};
    }
    return process->perf_map;
}

void code_source_hold_perf_map(struct recorded_process *process, struct session *session) {
    struct code_source *source = perf_map_of(process);
    struct mapped_file *map = &source->file;
    if (map->held >= 0)
        return;
    map->held = keeper_hold(&session->keeper, perf_map_open(process, session, map, &source->doubt),
                            KEEP_IF_POSSIBLE);
    removed_files_watch(
        &session->keeper.removed,
        &(struct watched_file){map->held, process->pid, map->root, map->path, false});
}

struct code_source *code_source_perf_map(struct recorded_process *process,
                                         struct session *session) {
    struct code_source *source = perf_map_of(process);
    if (source->loaded)
        return source;
    source->loaded = true;
    int fd = perf_map_open(process, session, &source->file, &source->doubt);
    if (fd >= 0)
        read_table(source, fd, 0, session);
    return source;
}
