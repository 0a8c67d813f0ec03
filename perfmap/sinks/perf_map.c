/* /tmp/perf-PID.map. Its lines have no time, and readers disagree on which of two wins, so none
 * may overlap. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "perfmap/files/map_line.h"
#include "perfmap/files/process.h"
#include "perfmap/sinks/retired_lines.h"
#include "perfmap/sinks/sink.h"

enum {
    UNFINISHED_MAX = 16 << 10
};

static struct log_file map;
static struct retired_lines retired = {.map = &map};

static void add_line(struct buffer *out, const struct symbol *symbol) {
    char *line = (char *)buffer_room(out, MAP_LINE_MAX(symbol->name_length));
    if (!line)
        return;
    char *end = pm_map_line(line, symbol->start, symbol->size, symbol->name, symbol->name_length);
    out->size += (size_t)(end - line);
}

/* Adds to `out` what another writer's buffer has left of a line before `offset`. */
static void add_unfinished(struct buffer *out, uint64_t offset) {
    char last;
    if (!offset || pread(map.file.fd, &last, 1, (off_t)offset - 1) != 1 || last == '\n')
        return;
    size_t size = smaller(offset, UNFINISHED_MAX);
    char *text = (char *)buffer_room(out, size);
    if (!text || pread(map.file.fd, text, size, (off_t)(offset - size)) != (ssize_t)size)
        return;
    const char *newline = memrchr(text, '\n', size);
    size_t length = newline ? (size_t)(text + size - newline - 1) : size;
    memmove(text, text + size - length, length);
    out->size += length;
}

/* If the other writer's last line is unfinished, swaps it with our lines, so that its next write
 * completes it. The swap follows our write, because until then another thread may be appending. */
static int append_beside_other(struct buffer *lines, uint64_t *offset) {
    int error = pm_log_write(&map, lines);
    if (error)
        return error;
    size_t own_size = lines->size;
    uint64_t end = (uint64_t)lseek(map.file.fd, 0, SEEK_CUR);
    add_unfinished(lines, end - own_size);
    *offset = end - lines->size;
    return lines->size > own_size ? pm_log_overwrite(&map, lines->bytes, lines->size, *offset) : 0;
}

/* Appends the lines of a run of loads, and turns each `map_line` into an offset in the file. */
NEAR_SYSTEM_CALL int append(struct buffer *lines, const struct event *events, size_t count,
                            uint64_t now_ns) {
    if (lines->failed || !lines->size)
        return lines->failed ? -ENOMEM : 0;
    int error = pm_log_prepare(&map, now_ns);
    uint64_t offset = map.size;
    if (!error)
        error = map.size == map.own_bytes ? pm_log_write(&map, lines)
                                          : append_beside_other(lines, &offset);
    for (size_t i = 0; i < count; i++)
        events[i].symbol->map_line =
            (uint32_t)smaller(offset + events[i].symbol->map_line, LINE_TOO_FAR);
    lines->size = 0;
    return error;
}

/* Given an error, it appends nothing but still voids lines, which needs no space. */
NEAR_SYSTEM_CALL int write_lines(struct sinks *sinks, const struct change *change, int error) {
    struct buffer *lines = &sinks->bytes;
    const struct event *events = change->events;
    for (size_t next = 0; next < change->count;) {
        for (; next < change->count && events[next].type != EVENT_LOAD; next++)
            if (events[next].type == EVENT_RETIRE)
                pm_retired_lines_add(&retired, events[next].symbol, sinks->registry->live);
        size_t first = next;
        for (; next < change->count && events[next].type == EVENT_LOAD; next++) {
            struct symbol *symbol = events[next].symbol;
            if (retired.count || retired.forgotten.count)
                error = pm_retired_lines_void_overlaps(&retired, symbol) ?: error;
            symbol->map_line = (uint32_t)lines->size;
            if (!error)
                add_line(lines, symbol);
        }
        error = error ?: append(lines, events + first, next - first, change->now_ns);
        for (size_t i = first; error && i < next; i++)
            events[i].symbol->map_line = LINE_NONE;
    }
    return error;
}

static int write_draft(struct sinks *sinks, const struct change *change) {
    for (size_t i = 0; i < change->count; i++)
        add_line(&sinks->bytes, change->events[i].symbol);
    int error = pm_log_append(&map, &sinks->bytes, change->now_ns);
    sinks->bytes.size = 0;
    return error;
}

/* Failing changes nothing. */
static int rewrite(struct sinks *sinks) {
    uint64_t offset = retired.reused ? strlen(MAP_REUSE_MARK) : 0;
    buffer_add(&sinks->bytes, MAP_REUSE_MARK, offset);
    struct log_file old;
    int error = pm_log_draft(&map, map.file.path, &old) ?: pm_sink_replay(sinks, write_draft);
    error = pm_log_end_draft(&map, &old, error);
    pm_log_close(&old);
    if (error)
        return error;
    INDEX_EACH (struct symbol *, symbol, &sinks->registry->symbols) {
        symbol->map_line = (uint32_t)smaller(offset, LINE_TOO_FAR);
        add_line(&sinks->bytes, symbol);
        offset += sinks->bytes.size;
        sinks->bytes.size = 0;
    }
    pm_retired_lines_forget_all(&retired);
    /* Without the reuse mark, the forgotten addresses stay: reusing one must rewrite the map
     * with it. */
    if (retired.reused)
        retired.forgotten.count = 0;
    return 0;
}

/* Prefers to rewrite the map. Reading it back takes memory for each retired line. */
static int void_forgotten_lines(struct sinks *sinks, int error) {
    if (!retired.overlaps_forgotten)
        return error;
    retired.overlaps_forgotten = false;
    if (!error && pm_log_check(&map) == 0 && !pm_log_is_shared(&map)) {
        retired.reused = true;
        if (rewrite(sinks) == 0)
            return 0;
    }
    return pm_retired_lines_read_back(&retired, sinks->registry) ?: error;
}

static int write_change(struct sinks *sinks, const struct change *change) {
    return void_forgotten_lines(sinks, write_lines(sinks, change, 0));
}

/* New code gets no line any more, and must not take an old one's name. */
static void write_stopped(struct sinks *sinks, const struct change *change) {
    if (map.file.path)
        void_forgotten_lines(sinks, write_lines(sinks, change, -ECANCELED));
}

static int write_replayed(struct sinks *sinks, const struct change *change) {
    return write_lines(sinks, change, 0);
}

static int start(struct sinks *sinks, char path[PERFMAP_PATH_SIZE]) {
    struct file_name name = own_file(sinks->context, FILE_PERF_MAP);
    snprintf(path, PERFMAP_PATH_SIZE, "/tmp/%s", pm_file_name_format(name).text);
    int error = pm_log_open(&map, path);
    if (error)
        return error;
    retired.lines = (struct address_index){.pool = sinks->registry->symbols.pool};
    INDEX_EACH (struct symbol *, symbol, &sinks->registry->symbols)
        symbol->map_line = LINE_NONE;
    if (!map.size)
        pm_retired_lines_clear(&retired);
    /* Lines whose writer has gone may be from before an exec. */
    if (map.size != map.own_bytes && pm_process_other_writer(map.file.fd) == WRITER_NONE)
        pm_coarse_ranges_add(&retired.forgotten, 0, UINTPTR_MAX);
    return void_forgotten_lines(sinks, pm_sink_replay(sinks, write_replayed));
}

/* The lines stay in the file, so a restarted sink must void those that new code overlaps. */
static void before_close(struct sinks *sinks) {
    if (sinks->context->forked) {
        pm_retired_lines_clear(&retired);
        return;
    }
    INDEX_EACH (const struct symbol *, symbol, &sinks->registry->symbols)
        pm_retired_lines_add(&retired, symbol, 0);
    pm_retired_lines_forget_all(&retired);
}

const struct sink pm_perf_map_sink = {
    .bit = PERFMAP_SINK_PERFMAP,
    .name = "perfmap",
    .start = start,
    .write = write_change,
    .drop_history = rewrite,
    .log = &map,
    .before_close = before_close,
    .write_stopped = write_stopped,
};
