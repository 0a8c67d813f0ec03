#include <dirent.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "bench/perfmap/measure.h"

enum {
    FEWEST_SYMBOLS = 160 * BATCH,
    SYMBOLS = 100 * FEWEST_SYMBOLS,
    CYCLES = 10000000,
    LIVE = 160 * BATCH,
    KEPT_ONE_IN = 10000
};
#define MEBIBYTE (1024.0 * 1024)

/* Code and images are files' pages, which this leaves out. */
static double anonymous_bytes(void) {
    malloc_trim(0);
    FILE *status = fopen("/proc/self/smaps_rollup", "r");
    double kibibytes = 0;
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (strncmp(line, "Anonymous:", 10) == 0)
            kibibytes = strtod(line + 10, NULL);
    if (status)
        fclose(status);
    return 1024 * kibibytes;
}

void bench_memory(void) {
    const struct perfmap_symbol *symbols = make_symbols(SYMBOLS);
    for (int installing = 0; installing < 2; installing++) {
        struct perfmap *map = open_with(PERFMAP_SINKS_NONE, PERFMAP_CACHE_IMAGE);
        void *entries[BATCH];
        double before = anonymous_bytes();
        /* The registry grows by huge pages, which weigh more on few symbols. */
        for (size_t count = 0, next = FEWEST_SYMBOLS; next <= SYMBOLS; next *= 10) {
            for (; count < next; count += BATCH)
                must(installing ? perfmap_install_batch(map, symbols + count, BATCH, entries)
                                : perfmap_publish_batch(map, symbols + count, BATCH));
            double each =
                (anonymous_bytes() - before) / (double)count - (double)strlen(symbols->name);
            printf("memory for each of %zu %s symbols: %.1f bytes beside its name\n", count,
                   installing ? "installed" : "published", each);
        }
        close_and_clean(map);
    }
}

static double file_bytes(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? 512.0 * (double)status.st_blocks
                                                               : 0;
}

static double disk_bytes(void) {
    double bytes = file_bytes(perf_map_path());
    DIR *folder = opendir(".");
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        bytes += file_bytes(entry->d_name);
    if (folder)
        closedir(folder);
    return bytes;
}

static bool perf_map_has(const void *code, const char *name) {
    char wanted[128], line[128];
    snprintf(wanted, sizeof wanted, "%lx %x %s\n", (unsigned long)code, CODE_SIZE, name);
    FILE *file = fopen(perf_map_path(), "r");
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file))
        found = strcmp(line, wanted) == 0;
    if (file)
        fclose(file);
    return found;
}

/* A few early functions are never retired, and so keep their images in use. */
void bench_cycles(void) {
    static void *live[LIVE];
    const struct perfmap_symbol *symbols = make_symbols(LIVE);
    struct perfmap *map = open_with(PERFMAP_SINKS_DEFAULT, PERFMAP_CACHE_IMAGE);
    double before = anonymous_bytes(), start = now_ns(), most_disk = 0, most_memory[2] = {0};
    for (size_t done = 0; done < CYCLES; done += BATCH) {
        size_t at = done % LIVE, kept = done < CYCLES / 4 && done % KEPT_ONE_IN < BATCH;
        if (done >= LIVE)
            must(perfmap_retire_batch(map, (const void **)live + at + kept, BATCH - kept, 0));
        must(perfmap_install_batch(map, symbols + at, BATCH, live + at));
        if (at == 0) {
            double disk = disk_bytes(), memory = anonymous_bytes() - before;
            double *most = &most_memory[done >= CYCLES / 2];
            most_disk = disk > most_disk ? disk : most_disk;
            *most = memory > *most ? memory : *most;
        }
    }
    size_t last = (CYCLES - 1) % LIVE;
    printf("ten million install-and-retire cycles, default sinks: %.0f ns each\n",
           (now_ns() - start) / CYCLES);
    printf("  most memory: %.2f MiB in the first half, %.2f in the second\n",
           most_memory[0] / MEBIBYTE, most_memory[1] / MEBIBYTE);
    printf("  most disk: %.0f MiB\n", most_disk / MEBIBYTE);
    printf("  the last function is named: %s\n",
           perf_map_has(live[last], symbols[last].name) ? "yes" : "NO");
    close_and_clean(map);
}
