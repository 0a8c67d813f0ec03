#include <errno.h>
#include <stdio.h>

#include "perfmap/files/process.h"
#include "perfmap/library.h"
#include "perfmap/sinks/sink.h"

/* The ring comes after the journal, in which its readers look up what they have missed. */
static const struct sink *const sinks[] = {
    &pm_journal_sink, &pm_perf_map_sink, &pm_jitdump_sink, &pm_gdb_sink, &pm_ring_sink,
};

#define EACH_SINK(sink, bits)                                                             \
    for (size_t position = 0; position < ARRAY_SIZE(sinks); position++)                   \
        for (const struct sink *(sink) = sinks[position]; (sink) && (sink)->bit & (bits); \
             (sink) = NULL)

uint32_t pm_sink_named(const char *name, size_t length) {
    EACH_SINK (sink, UINT32_MAX) {
        if (strlen(sink->name) == length && memcmp(sink->name, name, length) == 0)
            return sink->bit;
    }
    return 0;
}

bool pm_sinks_are_valid(uint32_t bits) {
    EACH_SINK (sink, UINT32_MAX)
        bits &= ~(uint32_t)sink->bit;
    return !(bits & ~(uint32_t)PERFMAP_SINKS_NONE);
}

/* The log stays open: readers must find a journal that says it has stopped. */
static void stop(struct library *library, const struct sink *sink, bool failed) {
    if (sink->stop)
        sink->stop(library, failed);
    library->sinks &= ~(uint32_t)sink->bit;
}

static void close_log(struct library *library, const struct sink *sink) {
    if (!sink->log || !sink->log->file.path)
        return;
    if (sink->leave_file)
        sink->leave_file(library);
    pm_log_close(sink->log);
}

static void fail(struct library *library, const struct sink *sink, int error, const char *path,
                 const char *cause) {
    if (sink->log && sink->log->file.path)
        path = sink->log->file.path;
    char consequence[64];
    snprintf(consequence, sizeof consequence, "the %s sink has stopped", sink->name);
    pm_report_cause(library, sink->bit, error, path && path[0] ? path : sink->name, cause,
                    consequence);
    stop(library, sink, true);
    library->stopped_sinks |= sink->bit;
}

static int check(struct library *library, const struct sink *sink, int error, const char *path) {
    pm_buffer_reset(&library->bytes);
    if (error)
        fail(library, sink, error, path, NULL);
    return error;
}

int pm_sinks_start(struct library *library, uint32_t bits) {
    int first_error = 0;
    EACH_SINK (sink, bits & ~library->sinks) {
        char path[PERFMAP_PATH_SIZE] = "";
        close_log(library, sink);
        library->sinks |= sink->bit;
        library->stopped_sinks &= ~(uint32_t)sink->bit;
        int error = check(library, sink, sink->start(library, path), path);
        first_error = first_error ?: error;
    }
    return first_error;
}

void pm_sinks_write(struct library *library, const struct change *change) {
    EACH_SINK (sink, library->stopped_sinks) {
        if (sink->write_stopped)
            sink->write_stopped(library, change);
    }
    EACH_SINK (sink, library->sinks)
        check(library, sink, sink->write(library, change), NULL);
}

void pm_sinks_check(struct library *library) {
    EACH_SINK (sink, library->sinks)
        check(library, sink, sink->log ? pm_log_check(sink->log) : 0, NULL);
}

/* Returns whether the log was replaced. */
static bool drop_history(struct library *library, const struct sink *sink) {
    if (check(library, sink, pm_log_check(sink->log), NULL) < 0)
        return false;
    if (sink == &pm_journal_sink || !pm_log_is_shared(sink->log))
        return check(library, sink, sink->drop_history(library), NULL) == 0;
    if (sink->log->own_bytes > library->disk_limit.bytes / 2)
        fail(library, sink, -EDQUOT, NULL,
             "it has reached half of STUBSCOPE_DISK_LIMIT, and cannot be replaced because another "
             "writer shares it");
    return false;
}

uint64_t pm_sinks_drop_history(struct library *library) {
    uint64_t kept = 0;
    EACH_SINK (sink, UINT32_MAX) {
        if (sink->log && !(library->sinks & sink->bit && drop_history(library, sink)))
            kept += log_disk_bytes(sink->log);
    }
    return kept;
}

void pm_sinks_stop(struct library *library) {
    EACH_SINK (sink, library->sinks)
        stop(library, sink, false);
    EACH_SINK (sink, UINT32_MAX)
        close_log(library, sink);
}

uint64_t pm_sinks_disk_bytes(void) {
    uint64_t bytes = 0;
    EACH_SINK (sink, UINT32_MAX)
        bytes += sink->log ? log_disk_bytes(sink->log) : 0;
    return bytes;
}

int pm_sink_replay(struct library *library, sink_write_fn *write) {
    struct event events[256];
    struct change change = {events, 0, monotonic_ns()};
    INDEX_EACH (struct symbol *, symbol, &library->registry.symbols) {
        events[change.count++] = load_event(symbol);
        if (change.count < ARRAY_SIZE(events))
            continue;
        int error = write(library, &change);
        if (error)
            return error;
        change.count = 0;
    }
    return write(library, &change);
}
