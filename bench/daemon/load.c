/* Usage: daemon-load EVENTS EVENTS_A_SECOND
 * After a byte of input, makes that many events, in batches of loads and retirements. Then it
 * prints its live symbols as `stubscope list` does, and stays until its input ends. */
#include <stdio.h>
#include <stdlib.h>
#include <stubscope/perfmap.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define CODE_BYTES 64
#define LOADS 30
#define RETIREMENTS 10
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

static void make_burst(struct perfmap *map, const char *code, long serial) {
    char names[LOADS][64];
    struct perfmap_symbol symbols[LOADS];
    for (int i = 0; i < LOADS; i++) {
        snprintf(names[i], sizeof names[i], "com.example.shop.OrderService.m%09ld", serial + i);
        symbols[i] = (struct perfmap_symbol){
            .name = names[i], .code = code + i * CODE_BYTES, .size = CODE_BYTES};
    }
    check(perfmap_publish_batch(map, symbols, LOADS));
    const void *retired[RETIREMENTS];
    for (int i = 0; i < RETIREMENTS; i++)
        retired[i] = symbols[i * (LOADS / RETIREMENTS)].code;
    check(perfmap_retire_batch(map, retired, RETIREMENTS, 0));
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
    for (long done = 0; done < events; done += LOADS + RETIREMENTS) {
        sleep_until(&start, done * NS_PER_SECOND / rate);
        make_burst(map, code + done * CODE_BYTES, done);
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
