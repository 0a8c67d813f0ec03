/* A guest for QEMU: heavy does three times the work of light. Runs for the seconds of processor
 * time given. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile unsigned total;

static __attribute__((noinline, aligned(64))) void heavy(void) {
    for (unsigned i = 0; i < 90000; i++)
        total = total * 31 + i;
}

static __attribute__((noinline, aligned(64))) void light(void) {
    for (unsigned i = 0; i < 30000; i++)
        total = total * 31 + i;
}

int main(int argc, char **argv) {
    double end = (double)clock() + (argc > 1 ? strtod(argv[1], NULL) : 0) * CLOCKS_PER_SEC;
    while ((double)clock() < end) {
        heavy();
        light();
    }
    puts("done");
    return 0;
}
