#include "daemon/collector/host_map.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/notice.h"
#include "base/paths.h"
#include "base/temporary.h"
#include "perfmap/files/map_line.h"
#include "profile/code/lookup.h"

static void write_at(struct host_map *map, const char *bytes, size_t size, size_t offset) {
    ssize_t written = pwrite(map->fd, bytes, size, (off_t)offset);
    if (written != (ssize_t)size)
        map->write_error = written < 0 ? errno : ENOSPC;
}

static void void_line(enum code_event event, const struct code_symbol *line, void *context) {
    struct host_map *map = context;
    if (event != CODE_RETIRED)
        return;
    char numbers[MAP_NUMBERS_MAX];
    size_t size = pm_map_line_numbers(numbers, line->span.address, line->span.size);
    pm_map_line_void(numbers, size);
    if (line->index >= map->written)
        memcpy(map->buffer->str + (line->index - map->written), numbers, size);
    else
        write_at(map, numbers, size, line->index);
}

void host_map_init(struct host_map *map) {
    *map = (struct host_map){.fd = -1, .buffer = g_string_new(NULL), .lines = code_table_new(0)};
    code_table_listen(map->lines, void_line, map);
}

void host_map_abandon(struct host_map *map) {
    if (map->state == MAP_ABANDONED)
        return;
    close_if_open(map->fd);
    g_string_free(map->buffer, TRUE);
    code_table_free(map->lines);
    *map = (struct host_map){.state = MAP_ABANDONED};
}

static void void_overlapping(struct host_map *map, const struct span *span) {
    for (const struct code_symbol *line;
         (line = code_table_overlap(map->lines, span->address, span->size));)
        code_table_retire(map->lines, line->span.address, 0);
}

static void add_line(struct host_map *map, const struct code_symbol *symbol) {
    const struct span *span = &symbol->span;
    GString *buffer = map->buffer;
    size_t start = buffer->len, offset = map->written + start, length = strlen(symbol->symbol);
    const struct code_load line = {
        .address = span->address, .size = span->size, .index = (uint32_t)offset, .symbol = ""};
    code_table_set_limit(map->lines, map->limit);
    if (!length || offset > MIN(map->limit, G_MAXINT) || !code_table_load(map->lines, &line)) {
        map->overflowed |= length > 0;
        void_overlapping(map, span);
        return;
    }
    map->line_count++;
    g_string_set_size(buffer, start + MAP_LINE_MAX(length));
    char *end = pm_map_line(buffer->str + start, span->address, span->size, symbol->symbol, length);
    g_string_truncate(buffer, (size_t)(end - buffer->str));
}

void host_map_update(struct host_map *map, enum code_event event,
                     const struct code_symbol *symbol) {
    if (event == CODE_LOADED && map->state != MAP_ABANDONED)
        add_line(map, symbol);
    else if (event == CODE_RETIRED && map->live_only)
        void_overlapping(map, &symbol->span);
}

void host_map_set_file(struct host_map *map, int fd) {
    if (map->state != MAP_AWAITS_FILE || fd < 0) {
        close_if_open(fd);
        return;
    }
    map->state = MAP_OPEN;
    map->fd = fd;
    map->had_file = true;
}

void host_map_flush(struct host_map *map, pid_t pid) {
    if (map->state != MAP_ABANDONED)
        code_table_forget(map->lines, TIME_LATEST, FORGET_ALL);
    if (map->state != MAP_OPEN)
        return;
    if (map->buffer->len && !disk_has_room(map->fd, map->buffer->len))
        map->write_error = ENOSPC;
    if (map->buffer->len && !map->write_error) {
        write_at(map, map->buffer->str, map->buffer->len, map->written);
        map->written += map->buffer->len;
        g_string_free(map->buffer, TRUE);
        map->buffer = g_string_new(NULL);
    }
    if (!map->write_error)
        return;
    /* A map that stops half-way would give old names to new code. */
    bool emptied = ftruncate(map->fd, 0) == 0;
    g_autofree char *path = file_path("/tmp", (struct file_name){FILE_PERF_MAP, .pid = pid});
    notice("cannot write %s: %s; %s", path, g_strerror(map->write_error),
           emptied ? "it is now empty" : "remove it, as its names may be out of date");
    host_map_abandon(map);
}

/* A full map must have many dead lines, or it would be rewritten for each new one. */
bool host_map_needs_rewrite(const struct host_map *map, size_t live_symbols, bool missed_loads) {
    bool is_wasteful = map->overflowed && map->line_count > live_symbols + live_symbols / 4;
    return map->state != MAP_ABANDONED && (is_wasteful || (missed_loads && !map->live_only));
}

void host_map_rewrite(struct host_map *map, struct process_code *code, bool missed_loads) {
    struct host_map old = *map;
    host_map_abandon(map);
    host_map_init(map);
    map->had_file = old.had_file;
    map->live_only = old.live_only || missed_loads;
    map->limit = old.limit;
    g_string_append(map->buffer, MAP_REUSE_MARK);
    for (const struct code_symbol *symbol = NULL; (symbol = process_code_next(code, symbol));)
        add_line(map, symbol);
}

size_t host_map_memory(const struct host_map *map) {
    return map->buffer ? map->buffer->allocated_len + code_table_usage(map->lines).bytes : 0;
}
