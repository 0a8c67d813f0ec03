/* Usage: daemon-load EVENTS EVENTS_A_SECOND
 * After a byte of input, makes that many events: three loads to one retirement. Then it prints its
 * live symbols as `stubscope list` does, and stays until its input ends. */
#include <stdio.h>
#include <stdlib.h>
#include <stubscope/perfmap.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define CODE_BYTES 64
#define BURST 40
#define NS_PER_SECOND 1000000000L

static void check(int result) {
    if (result < 0)
        abort();
}

static void sleep_until(const struct timespec *start, long after_ns) {
    long ns = start->tv_nsec + after_ns;
    struct timespec due = {start->tv_sec + ns / NS_PER_SECOND, ns % NS_PER_SECOND};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
}

static void print_symbol(__attribute__((unused)) void *context, const struct perfmap_event *event) {
    printf("%-18p %8zu  %s\n", event->symbol.code, event->symbol.size, event->full_name);
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    long events = strtol(argv[1], NULL, 10);
    long rate = strtol(argv[2], NULL, 10);
    char *code = mmap(NULL, (size_t)events * CODE_BYTES, PROT_READ | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct perfmap *map;
    check(perfmap_open(NULL, &map));
    getchar();
    struct timespec start;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long i = 0; i < events; i++) {
        if (i % BURST == 0)
            sleep_until(&start, i * NS_PER_SECOND / rate);
        char name[64];
        snprintf(name, sizeof name, "com.example.shop.OrderService.m%09ld", i);
        check(i % 4 == 3 ? perfmap_retire(map, code + (i - 2) * CODE_BYTES)
                         : perfmap_publish(map, name, code + i * CODE_BYTES, CODE_BYTES));
    }
    puts("done");
    fflush(stdout);
    getchar();
    check(perfmap_replay(map, print_symbol, NULL));
    fflush(stdout);
    close(STDOUT_FILENO);
    while (getchar() != EOF)
        ;
    return 0;
}
