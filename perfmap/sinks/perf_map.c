/*
 * /tmp/perf-PID.map. Its lines have no time, and readers disagree on which of two wins, so a
 * retired line stays only until its addresses are used again. Then its numbers are overwritten with
 * zeros.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "perfmap/base/name_text.h"
#include "perfmap/library.h"
#include "perfmap/sinks/retired_lines.h"
#include "perfmap/sinks/sink.h"

/* perf drops a line whose name is shorter. */
enum {
    SHORTEST_NAME = 3,
    NUMBERS_MAX = sizeof "ffffffffffffffff ffffffff "
};

static struct log_file map;
/* A second descriptor, since one that appends cannot write anywhere else. */
static struct owned_file mender;
static struct retired_lines retired;

/* Stores eight bytes, of which `digits` count. */
static inline __attribute__((always_inline)) char *add_hex_word(char *out, uint32_t value,
                                                                unsigned digits) {
    uint64_t nibbles = value;
    nibbles = (nibbles | nibbles << 16) & 0x0000ffff0000ffff;
    nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ff;
    nibbles = (nibbles | nibbles << 4) & 0x0f0f0f0f0f0f0f0f;
    uint64_t letters = (nibbles + 0x0606060606060606) >> 4 & 0x0101010101010101;
    uint64_t text = nibbles + 0x3030303030303030 + letters * ('a' - '0' - 10);
    text = __builtin_bswap64(text) >> 8 * (8 - digits);
    memcpy(out, &text, sizeof text);
    return out + digits;
}

static inline char *add_hex(char *out, uint64_t value) {
    unsigned digits = (unsigned)(67 - __builtin_clzll(value | 1)) / 4;
    if (digits > 8)
        out = add_hex_word(out, (uint32_t)(value >> 32), digits - 8);
    out = add_hex_word(out, (uint32_t)value, digits > 8 ? 8 : digits);
    *out = ' ';
    return out + 1;
}

static void add_line(struct buffer *out, const struct symbol *symbol) {
    char *line = (char *)buffer_room(out, NUMBERS_MAX + NAME_TEXT_MAX(symbol->name_length) + 8);
    if (!line)
        return;
    char *name = add_hex(add_hex(line, symbol->start), symbol->size);
    char *end = pm_name_text(name, symbol->name, symbol->name_length);
    while (end < name + SHORTEST_NAME)
        *end++ = ' ';
    *end++ = '\n';
    out->size += (size_t)(end - line);
}

static int overwrite(const void *bytes, size_t size, uint64_t offset) {
    int error = mender.path ? pm_file_check(&mender, NULL)
                            : pm_file_open(&mender, map.file.path, O_WRONLY, 0, NULL);
    if (!error && mender.inode != map.file.inode)
        return LOG_REMOVED;
    pm_log_note_overwrite(&map, bytes, size, offset);
    return error ?: pm_file_write_all(&mender, bytes, size, (off_t)offset);
}

/* Gives -ENOENT if the line is not where it was put, which another writer can bring about. */
static int void_line(const struct retired_line *line) {
    char numbers[NUMBERS_MAX + 8], found[NUMBERS_MAX];
    size_t size = (size_t)(add_hex(add_hex(numbers, line->start), line->size) - numbers);
    if (pread(map.file.fd, found, size, line->offset) != (ssize_t)size ||
        memcmp(found, numbers, size) != 0)
        return -ENOENT;
    for (size_t i = 0; i < size; i++)
        numbers[i] = numbers[i] == ' ' ? ' ' : '0';
    return overwrite(numbers, size, line->offset);
}

/* The length of the line that another writer's buffer has left unfinished at the file's end. */
static size_t read_unfinished(char *out, size_t capacity) {
    size_t size = smaller(map.size, capacity);
    if (pread(map.file.fd, out, size, (off_t)(map.size - size)) != (ssize_t)size)
        return 0;
    const char *newline = memrchr(out, '\n', size);
    size_t length = newline ? (size_t)(out + size - newline - 1) : size;
    memmove(out, out + size - length, length);
    return length;
}

/* An unfinished line moves behind ours, where its writer will finish it. */
static int append_beside_other(struct buffer *lines, uint64_t now_ns, uint64_t *offset) {
    char unfinished[4096];
    size_t length = read_unfinished(unfinished, sizeof unfinished);
    uint64_t end = map.size;
    struct iovec parts[] = {
        {(char[]){"\n"}, length ? 1 : 0}, {lines->bytes, lines->size}, {unfinished, length}};
    int error = pm_log_append_parts(&map, parts + !length, length ? 3 : 1, now_ns);
    *offset = (uint64_t)lseek(map.file.fd, 0, SEEK_CUR) - length - lines->size;
    if (error || !length || *offset != end + 1)
        return error;
    memset(unfinished, '\n', length);
    return overwrite(unfinished, length, end - length);
}

/* Appends the lines of a run of loads, each of which knows where in the run its line begins. */
static int append(struct buffer *lines, const struct event *events, size_t count, uint64_t now_ns) {
    if (lines->failed || !lines->size)
        return lines->failed ? -ENOMEM : 0;
    map.expects_others = true;
    int error = pm_log_prepare(&map, now_ns);
    uint64_t offset = map.size;
    if (!error)
        error = map.size == map.own_bytes ? pm_log_write(&map, lines)
                                          : append_beside_other(lines, now_ns, &offset);
    for (size_t i = 0; i < count; i++)
        events[i].symbol->map_line =
            (uint32_t)smaller(offset + events[i].symbol->map_line, LINE_UNKNOWN);
    lines->size = 0;
    return error;
}

static int make_way(const struct symbol *symbol) {
    struct retired_line line;
    while (pm_retired_lines_take(&retired, symbol->start, symbol_end(symbol), &line)) {
        retired.reused = true;
        int error = void_line(&line);
        if (error == -ENOENT)
            pm_retired_lines_forget(&retired, line.start, line.start + line.size);
        else if (error)
            return error;
    }
    if (pm_retired_lines_may_cover(&retired, symbol->start, symbol_end(symbol)))
        retired.in_the_way = retired.reused = true;
    return 0;
}

static int write_lines(struct library *library, const struct change *change) {
    struct buffer *lines = &library->bytes;
    const struct event *events = change->events;
    int error = 0;
    for (size_t next = 0; next < change->count && !error;) {
        for (; next < change->count && events[next].type != EVENT_LOAD; next++)
            if (events[next].type == EVENT_RETIRE)
                pm_retired_lines_add(&retired, events[next].symbol, library->registry.live);
        size_t first = next;
        for (; next < change->count && events[next].type == EVENT_LOAD && !error; next++) {
            struct symbol *symbol = events[next].symbol;
            if (retired.count || retired.forgotten_end)
                error = make_way(symbol);
            symbol->map_line = (uint32_t)lines->size;
            add_line(lines, symbol);
        }
        error = error ?: append(lines, events + first, next - first, change->now_ns);
    }
    return error;
}

/*
 * A void line tells our own readers that older samples may have been in other code. Until there is
 * one, the forgotten range must stay, to bring about a rewrite that adds it.
 */
static int write_live_lines(struct library *library) {
    static const char void_mark[] = "0 0 retired\n";
    uintptr_t forgotten_end = retired.reused ? 0 : retired.forgotten_end;
    if (retired.reused)
        buffer_add(&library->bytes, void_mark, sizeof void_mark - 1);
    retired.forgotten_end = 0;
    int error = pm_sink_replay(library, write_lines);
    retired.forgotten_end = forgotten_end;
    return error;
}

/* Some readers map the file, so it is replaced and never truncated. */
static int drop_history(struct library *library) {
    pm_file_close(&mender);
    retired.in_the_way = false;
    int error = pm_log_check(&map);
    if (error)
        return error;
    if (pm_log_is_shared(&map)) {
        retired.forgotten_end = 0;
        return pm_sink_keep_shared(library, &map);
    }
    pm_retired_lines_forget_all(&retired);
    struct log_file old = map;
    error = pm_log_draft(&map, old.file.path) ?: write_live_lines(library);
    pm_log_close(&old);
    return pm_file_end_draft(&map.file, error);
}

static int write_change(struct library *library, const struct change *change) {
    return write_lines(library, change) ?: retired.in_the_way ? drop_history(library) : 0;
}

static int start(struct library *library, char path[PERFMAP_PATH_SIZE]) {
    snprintf(path, PERFMAP_PATH_SIZE, "/tmp/perf-%d.map", library->identity.pid);
    int error = pm_log_join(&map, path);
    if (error)
        return error;
    retired.lines = (struct address_index){.pool = &library->pool};
    if (!map.own_bytes)
        pm_retired_lines_clear(&retired);
    return pm_sink_replay(library, write_lines) ?: retired.in_the_way ? drop_history(library) : 0;
}

/* The lines outlive the sink, and must not be covered if it starts again. */
static void stop(struct library *library, bool failed) {
    if (failed)
        INDEX_EACH (const struct retired_line *, line, &retired.lines)
            void_line(line);
    pm_file_close(&mender);
    if (library->forked) {
        pm_retired_lines_clear(&retired);
        return;
    }
    pm_retired_lines_forget_all(&retired);
    INDEX_EACH (const struct symbol *, symbol, &library->registry.symbols)
        pm_retired_lines_forget(&retired, symbol->start, symbol_end(symbol));
}

/* New code gets no line any more, and must not take an old one's name. Voiding needs no room. */
static void void_retired(const struct change *change) {
    for (size_t i = 0; i < change->count; i++) {
        const struct symbol *symbol = change->events[i].symbol;
        if (change->events[i].type == EVENT_RETIRE && pm_file_check(&map.file, NULL) == 0)
            void_line(&(struct retired_line){symbol->start, symbol->size, symbol->map_line});
    }
    pm_file_close(&mender);
}

const struct sink pm_perf_map_sink = {
    PERFMAP_SINK_PERFMAP, "perfmap", start, write_change, stop, drop_history, &map, void_retired,
};
