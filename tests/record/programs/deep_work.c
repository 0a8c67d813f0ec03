/* Stacks that only a copy of them can unwind: it is built without frame pointers. The argument
 * picks the work, which takes a set processor time. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))
#define SECRET_SIZE 16

static volatile unsigned sink;

static int64_t thread_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

KEPT static void spin(void) {
    for (unsigned turn = 0; turn < 50000; turn++)
        sink = sink * 3 + turn;
}

/* Calls itself from one of two places as the path says, so that stacks can differ. */
KEPT static void descend(int depth, uint64_t path) { /* NOLINT(misc-no-recursion) */
    uint64_t next = path * 6364136223846793005 + 1;
    if (depth == 0) {
        spin();
    } else if (path >> 63) {
        descend(depth - 1, next);
        sink += 1;
    } else {
        descend(depth - 1, next);
        sink *= 5;
    }
    sink++;
}

static void descend_for(int milliseconds, int depth, uint64_t path_step) {
    uint64_t path = 0;
    for (int64_t end = thread_milliseconds() + milliseconds; thread_milliseconds() < end;)
        descend(depth, path += path_step);
}

static void *run_deep(void *unused) {
    descend_for(200, 1000, 0);
    return unused;
}

static void deep_on_each_processor(void) {
    pthread_t threads[8];
    long count = sysconf(_SC_NPROCESSORS_ONLN) < 8 ? sysconf(_SC_NPROCESSORS_ONLN) : 8;
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, run_deep, NULL);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

KEPT static void huge_frame(void) {
    volatile char room[100000];
    /* The kernel's copy would end at a page that was never touched. */
    for (size_t i = 0; i < sizeof room; i++)
        room[i] = 0;
    descend_for(100, 0, 0);
    sink += (unsigned)room[0];
}

/* Fills its stack with the first bytes of its input, and ends with that input. */
KEPT static void keep_secret(void) {
    char secrets[3000][SECRET_SIZE];
    if (read(STDIN_FILENO, secrets[0], SECRET_SIZE) != SECRET_SIZE)
        exit(1);
    for (size_t i = 1; i < sizeof secrets / SECRET_SIZE; i++)
        memcpy(secrets[i], secrets[0], SECRET_SIZE);
    /* As a JIT would. */
    if (mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
        exit(1);
    descend_for(600, 200, 0x9e3779b97f4a7c15);
    puts("done");
    fflush(stdout);
    while (read(STDIN_FILENO, secrets, sizeof secrets) > 0)
        continue;
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "deep") == 0)
        deep_on_each_processor();
    else if (argc == 2 && strcmp(argv[1], "huge") == 0)
        huge_frame();
    else
        keep_secret();
    return 0;
}
