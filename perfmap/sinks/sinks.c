#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "perfmap/sinks/sink.h"

/* The ring comes after the journal, in which its readers look up what they have missed. */
static const struct sink *const all[] = {
    &pm_journal_sink, &pm_perf_map_sink, &pm_jitdump_sink, &pm_gdb_sink, &pm_ring_sink,
};

#define EACH_SINK(sink, bits)                                                           \
    for (size_t position = 0; position < COUNT_OF(all); position++)                     \
        for (const struct sink *(sink) = all[position]; (sink) && (sink)->bit & (bits); \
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
static void stop(struct sinks *sinks, const struct sink *sink, bool failed) {
    if (sink->stop)
        sink->stop(sinks, failed);
    sinks->running &= ~(uint32_t)sink->bit;
}

static void close_log(struct sinks *sinks, const struct sink *sink) {
    if (!sink->log || !sink->log->file.path)
        return;
    if (sink->before_close)
        sink->before_close(sinks);
    pm_log_close(sink->log);
}

static void fail(struct sinks *sinks, const struct sink *sink, int error, const char *path,
                 const char *cause) {
    if (sink->log && sink->log->file.path)
        path = sink->log->file.path;
    char consequence[64];
    snprintf(consequence, sizeof consequence, "the %s sink has stopped", sink->name);
    const char *subject = path && path[0] ? path : sink->name;
    pm_report_fault(sinks->context, (struct fault){sink->bit, error, subject, cause, consequence});
    stop(sinks, sink, true);
    sinks->stopped |= sink->bit;
}

static int check(struct sinks *sinks, const struct sink *sink, int error, const char *path) {
    pm_buffer_reset(&sinks->bytes);
    if (error)
        fail(sinks, sink, error, path, NULL);
    return error;
}

int pm_sinks_start(struct sinks *sinks, uint32_t bits) {
    int first_error = 0;
    EACH_SINK (sink, bits & ~sinks->running) {
        char path[PERFMAP_PATH_SIZE] = "";
        close_log(sinks, sink);
        sinks->running |= sink->bit;
        sinks->stopped &= ~(uint32_t)sink->bit;
        int error = check(sinks, sink, sink->start(sinks, path), path);
        first_error = first_error ?: error;
    }
    return first_error;
}

void pm_sinks_write(struct sinks *sinks, const struct change *change) {
    EACH_SINK (sink, sinks->stopped) {
        if (sink->write_stopped)
            sink->write_stopped(sinks, change);
    }
    EACH_SINK (sink, sinks->running)
        check(sinks, sink, sink->write(sinks, change), NULL);
}

void pm_sinks_add_to_journal(struct sinks *sinks, const struct buffer *records, uint64_t now_ns) {
    if (sinks->running & PERFMAP_SINK_JOURNAL)
        check(sinks, &pm_journal_sink, pm_journal_add(records, now_ns), NULL);
}

void pm_sinks_check(struct sinks *sinks) {
    EACH_SINK (sink, sinks->running)
        check(sinks, sink, sink->log ? pm_log_check(sink->log) : 0, NULL);
}

/* Returns whether the log was replaced. */
static bool drop_history(struct sinks *sinks, const struct sink *sink) {
    if (check(sinks, sink, pm_log_check(sink->log), NULL) < 0)
        return false;
    if (sink == &pm_journal_sink || !pm_log_is_shared(sink->log))
        return check(sinks, sink, sink->drop_history(sinks), NULL) == 0;
    if (sink->log->own_bytes > sinks->context->disk_limit / 2)
        fail(sinks, sink, -EDQUOT, NULL,
             "it has reached half of STUBSCOPE_DISK_LIMIT, and cannot be replaced because another "
             "writer shares it");
    return false;
}

uint64_t pm_sinks_drop_history(struct sinks *sinks) {
    uint64_t kept = 0;
    EACH_SINK (sink, UINT32_MAX) {
        if (sink->log && !(sinks->running & sink->bit && drop_history(sinks, sink)))
            kept += log_disk_bytes(sink->log);
    }
    return kept;
}

void pm_sinks_stop(struct sinks *sinks) {
    EACH_SINK (sink, sinks->running)
        stop(sinks, sink, false);
    EACH_SINK (sink, UINT32_MAX)
        close_log(sinks, sink);
}

void pm_sinks_remove_files(void) {
    EACH_SINK (sink, UINT32_MAX) {
        if (sink->log && sink->log->file.path && pm_log_check(sink->log) == 0 &&
            (sink == &pm_journal_sink || !pm_log_is_shared(sink->log)))
            unlink(sink->log->file.path);
    }
}

void pm_sinks_in_child(void) {
    pm_log_close_fd(pm_perf_map_sink.log);
    pm_log_close_fd(pm_jitdump_sink.log);
}

uint64_t pm_sinks_disk_bytes(void) {
    uint64_t bytes = 0;
    EACH_SINK (sink, UINT32_MAX)
        bytes += sink->log ? log_disk_bytes(sink->log) : 0;
    return bytes;
}
