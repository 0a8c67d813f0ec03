#include "daemon/collector/host_map.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/temporary.h"
#include "base/text.h"

#define SHORTEST_NAME 3 /* that perf reads */
#define NUMBERS_SIZE sizeof "ffffffffffffffff ffffffffffffffff "

struct host_map {
    int fd;
    size_t max_bytes;
    size_t written;
    GString *pending;
    struct code_table *lines; /* nameless; an index is an offset in the file */
    size_t line_count;        /* void ones too */
    bool overflowed;
    int failure;
};

static size_t format_numbers(char numbers[NUMBERS_SIZE], const struct span *span) {
    return (size_t)g_snprintf(numbers, NUMBERS_SIZE, "%" PRIx64 " %" PRIx64 " ", span->address,
                              span->size);
}

static void write_at(struct host_map *map, const char *bytes, size_t size, size_t offset) {
    ssize_t written = pwrite(map->fd, bytes, size, (off_t)offset);
    if (written != (ssize_t)size)
        map->failure = written < 0 ? errno : ENOSPC;
}

static void void_if_replaced(enum code_event event, const struct code_symbol *line, void *context) {
    struct host_map *map = context;
    if (event != CODE_RETIRED)
        return;
    char numbers[NUMBERS_SIZE];
    size_t size = format_numbers(numbers, &line->span);
    g_strcanon(numbers, " ", '0');
    numbers[size - 2] = '1';
    if (line->index >= map->written)
        memcpy(map->pending->str + (line->index - map->written), numbers, size);
    else
        write_at(map, numbers, size, line->index);
}

struct host_map *host_map_new(bool after_another) {
    struct host_map *map = g_new(struct host_map, 1);
    *map = (struct host_map){
        .fd = -1,
        /* By a void line, readers know that addresses may have been reused. */
        .pending = g_string_new(after_another ? "0 1 retired\n" : NULL),
        .lines = code_table_new(0),
    };
    code_table_listen(map->lines, void_if_replaced, map);
    return map;
}

void host_map_free(struct host_map *map) {
    if (map->fd >= 0)
        close(map->fd);
    g_string_free(map->pending, TRUE);
    code_table_free(map->lines);
    g_free(map);
}

void host_map_set_limit(struct host_map *map, size_t max_bytes) {
    map->max_bytes = MIN(max_bytes, G_MAXINT);
    code_table_set_limit(map->lines, max_bytes);
}

/* A good part must be dead, so that the lines added since have paid for writing it anew. */
bool host_map_is_clogged(const struct host_map *map, size_t live) {
    return map->overflowed && map->line_count > live + live / 4;
}

void host_map_void(struct host_map *map, const struct code_symbol *symbol) {
    const struct span *span = &symbol->span;
    for (const struct code_symbol *line;
         (line = code_table_overlap(map->lines, span->address, span->size));)
        code_table_retire(map->lines, line->span.address, 0);
}

void host_map_add(struct host_map *map, const struct code_symbol *symbol) {
    size_t offset = map->written + map->pending->len;
    const struct code_load line = {.address = symbol->span.address,
                                   .size = symbol->span.size,
                                   .index = (uint32_t)offset,
                                   .symbol = ""};
    if (!*symbol->symbol || offset > map->max_bytes || !code_table_load(map->lines, &line)) {
        map->overflowed |= *symbol->symbol != '\0';
        host_map_void(map, symbol);
        return;
    }
    map->line_count++;
    char numbers[NUMBERS_SIZE];
    format_numbers(numbers, &symbol->span);
    g_autofree char *name = printable(symbol->symbol);
    g_string_append_printf(map->pending, "%s%-*s\n", numbers, SHORTEST_NAME, name);
}

void host_map_set_file(struct host_map *map, int fd) {
    map->fd = fd;
}

bool host_map_has_file(const struct host_map *map) {
    return map->fd >= 0;
}

bool host_map_flush(struct host_map *map) {
    code_table_forget(map->lines, TIME_LATEST, FORGET_ALL);
    if (map->fd < 0)
        return true;
    if (map->pending->len && !disk_has_room(map->fd, map->pending->len))
        map->failure = ENOSPC;
    if (map->pending->len && !map->failure) {
        write_at(map, map->pending->str, map->pending->len, map->written);
        map->written += map->pending->len;
        g_string_free(map->pending, TRUE);
        map->pending = g_string_new(NULL);
    }
    /* A map that stops half-way would give old names to new code. */
    if (map->failure && ftruncate(map->fd, 0) == 0)
        errno = map->failure;
    return !map->failure;
}

size_t host_map_memory(const struct host_map *map) {
    return map->pending->allocated_len + code_table_usage(map->lines).bytes;
}
