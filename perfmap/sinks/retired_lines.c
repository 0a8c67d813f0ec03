#include "perfmap/sinks/retired_lines.h"

#include <errno.h>
#include <unistd.h>

#include "perfmap/files/map_line.h"

/* Overlapping a forgotten line costs a pass over the map, so a larger map remembers more lines. */
enum {
    ALWAYS_REMEMBERED = 16384,
    LIVE_SYMBOLS_PER_EXTRA_LINE = 8,
    READ_SIZE = 128 << 10,
    /* Neighbours this close are forgotten as one, which is quicker. */
    SMALL_GAP = 256
};

struct retired_line {
    uintptr_t start;
    uint32_t size;
    uint32_t offset;
};

static uintptr_t line_end(const struct retired_line *line) {
    return line->start + line->size;
}

static void forget(struct retired_lines *retired, const struct retired_line *line) {
    pm_coarse_ranges_add(&retired->forgotten, line->start, line_end(line));
}

/* Checks first that the line is still at its offset, since another writer may have changed the
 * file. */
static int void_line(struct retired_lines *retired, const struct retired_line *line) {
    char numbers[MAP_NUMBERS_MAX], found[MAP_NUMBERS_MAX];
    size_t size = pm_map_line_numbers(numbers, line->start, line->size);
    retired->reused = true;
    int error = pm_file_check(&retired->map->file, NULL);
    if (error || pread(retired->map->file.fd, found, size, line->offset) != (ssize_t)size ||
        memcmp(found, numbers, size) != 0) {
        forget(retired, line);
        return error;
    }
    pm_map_line_void(numbers, size);
    return pm_log_overwrite(retired->map, numbers, size, line->offset);
}

static struct retired_line *overlap(const struct retired_lines *retired, uintptr_t start,
                                    uintptr_t end) {
    struct retired_line *line = pm_index_floor(&retired->lines, end - 1).value;
    return line && line_end(line) > start ? line : NULL;
}

static void remember(struct retired_lines *retired, struct retired_line line) {
    struct retired_line *kept = pool_allocate(retired->lines.pool, sizeof *kept);
    if (kept && pm_index_insert(&retired->lines, line.start, line.size, kept) == 0) {
        *kept = line;
        retired->count++;
    } else {
        forget(retired, &line);
    }
}

void pm_retired_lines_add(struct retired_lines *retired, const struct symbol *symbol,
                          uint64_t live_symbols) {
    if (retired->count >=
        ALWAYS_REMEMBERED + live_symbols / LIVE_SYMBOLS_PER_EXTRA_LINE + 2 * retired->read_back)
        pm_retired_lines_forget_all(retired);
    if (symbol->map_line != LINE_NONE)
        remember(retired, (struct retired_line){symbol->start, symbol->size, symbol->map_line});
}

int pm_retired_lines_void_overlaps(struct retired_lines *retired, const struct symbol *symbol) {
    int error = 0;
    for (struct retired_line *line; (line = overlap(retired, symbol->start, symbol_end(symbol)));) {
        error = void_line(retired, line) ?: error;
        pm_index_remove(&retired->lines, line->start);
        pm_pool_free(retired->lines.pool, line, sizeof *line);
        retired->count--;
    }
    if (coarse_ranges_overlap(&retired->forgotten, symbol->start, symbol_end(symbol)))
        retired->overlaps_forgotten = true;
    return error;
}

void pm_retired_lines_forget_all(struct retired_lines *retired) {
    struct address_range run = {0};
    INDEX_EACH (struct retired_line *, line, &retired->lines) {
        if (run.end && line->start - run.end > SMALL_GAP) {
            pm_coarse_ranges_add(&retired->forgotten, run.start, run.end);
            run.end = 0;
        }
        run = (struct address_range){run.end ? run.start : line->start, line_end(line)};
        pm_pool_free(retired->lines.pool, line, sizeof *line);
    }
    if (run.end)
        pm_coarse_ranges_add(&retired->forgotten, run.start, run.end);
    pm_index_clear(&retired->lines);
    retired->count = retired->read_back = 0;
}

void pm_retired_lines_clear(struct retired_lines *retired) {
    pm_retired_lines_forget_all(retired);
    retired->forgotten.count = 0;
    retired->reused = retired->overlaps_forgotten = false;
}

/* Only a line whose numbers are written our way can be ours. */
static bool parse(const char *text, struct retired_line *line) {
    char numbers[MAP_NUMBERS_MAX], *size;
    line->start = strtoull(text, &size, 16);
    line->size = (uint32_t)strtoul(size, NULL, 16);
    return line->start && line_end(line) > line->start &&
           strncmp(text, numbers, pm_map_line_numbers(numbers, line->start, line->size)) == 0;
}

static int read_back_line(struct retired_lines *retired, const struct registry *registry,
                          struct retired_line line) {
    const struct symbol *live = pm_registry_overlap(registry, line.start, line_end(&line));
    if (live)
        return live->map_line == line.offset ? 0 : void_line(retired, &line);
    if (!overlap(retired, line.start, line_end(&line)))
        remember(retired, line);
    return 0;
}

int pm_retired_lines_read_back(struct retired_lines *retired, const struct registry *registry) {
    SCOPED_BUFFER buffer = {0};
    char *text = (char *)buffer_room(&buffer, READ_SIZE);
    int error = text ? pm_log_check(retired->map) : -ENOMEM;
    if (error)
        return error;
    struct coarse_ranges wanted = retired->forgotten;
    retired->forgotten.count = 0;
    uint64_t offset = 0, end = smaller(retired->map->size, LINE_TOO_FAR - READ_SIZE);
    for (size_t used = 1; used && offset < end; offset += used) {
        ssize_t size = pread(retired->map->file.fd, text, READ_SIZE, (off_t)offset);
        used = 0;
        for (char *newline; size > 0 && (newline = memchr(text + used, '\n', (size_t)size - used));
             used = (size_t)(newline + 1 - text)) {
            struct retired_line line = {.offset = (uint32_t)(offset + used)};
            *newline = '\0';
            if (parse(text + used, &line) &&
                coarse_ranges_overlap(&wanted, line.start, line_end(&line)))
                error = read_back_line(retired, registry, line) ?: error;
        }
    }
    retired->read_back = retired->count;
    return error;
}
