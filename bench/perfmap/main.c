#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/perfmap/measure.h"

static const struct {
    const char *name;
    void (*run)(void);
} parts[] = {
    {"publish", bench_publish}, {"install", bench_install}, {"lookup", bench_lookup},
    {"memory", bench_memory},   {"cycles", bench_cycles},   {"open", bench_open},
};

int main(int argc, char **argv) {
    const char *folder = getenv("STUBSCOPE_DIR");
    if (!folder || chdir(folder) < 0) {
        fputs("bench_perfmap: start it through bench/perfmap/run\n", stderr);
        return 2;
    }
    setlinebuf(stdout);
    int status = 2;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        if (argc < 2 || strcmp(argv[1], parts[i].name) == 0) {
            parts[i].run();
            status = 0;
        }
    }
    if (status)
        fprintf(stderr, "bench_perfmap: no part is called %s\n", argv[1]);
    return status;
}
