/* Does a fixed amount of work 20 calls deep, in slices of equal size, and prints the mean time of a
 * slice over that of the typical one. Most slices meet no interrupt, so this is how much
 * interrupts and preemption slowed the run, whatever the processor's speed at the time. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define DEPTH 20
#define SLICES 25000
#define TURNS 20000
/* A longer pause is a neighbour's turn on the processor, which says nothing about the profiler. */
#define LONGEST_PAUSE_NS 1000000

static int64_t slices[SLICES];

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

__attribute__((noinline)) static void work(int depth) {
    if (depth > 0) {
        work(depth - 1);
        __asm__ volatile(""); /* no tail call */
        return;
    }
    int64_t before = now();
    for (int slice = 0; slice < SLICES; slice++) {
        uint64_t value = 1;
        for (int turn = 0; turn < TURNS; turn++) {
            value *= value;
            __asm__ volatile("" : "+r"(value));
        }
        int64_t after = now();
        slices[slice] = after - before;
        before = after;
    }
}

static int ascending(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

int main(void) {
    work(DEPTH);
    qsort(slices, SLICES, sizeof *slices, ascending);
    int64_t total = 0;
    int count = 0;
    for (; count < SLICES && slices[count] < LONGEST_PAUSE_NS; count++)
        total += slices[count];
    int64_t typical = slices[SLICES / 2];
    printf("%.5f\n", (double)total / count / (double)typical);
    return 0;
}
