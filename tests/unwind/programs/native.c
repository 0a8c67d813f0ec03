/* Usage: native WORK...
 * Does each piece of work for a fifth of a second of processor time. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

#define KEPT __attribute__((noinline)) static
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")
#define DEPTH 600
#define LARGE_FRAME 50000

static int compare_bytes(const void *a, const void *b) {
    return *(const char *)a - *(const char *)b;
}

KEPT void use_libraries(void) {
    static char text[40000], packed[sizeof text];
    for (size_t at = 0; at + 32 < sizeof text;)
        at += (size_t)snprintf(text + at, 32, "%zu %g ", at * at, (double)at / 7);
    uLongf size = sizeof packed, unpacked = sizeof text;
    compress((Bytef *)packed, &size, (Bytef *)text, sizeof text);
    uncompress((Bytef *)text, &unpacked, (Bytef *)packed, size);
    qsort(text, sizeof text / 8, 1, compare_bytes);
    USE(text);
}

KEPT void read_clock(void) {
    for (int i = 0; i < 10000; i++)
        clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
}

KEPT void spin(void) {
    for (int i = 0; i < 300000; i++)
        USE(i);
}

KEPT void on_signal(int signal) {
    spin();
    USE(signal);
}

KEPT void raise_signal(void) {
    signal(SIGUSR1, on_signal);
    USE(raise(SIGUSR1));
}

KEPT void descend(int depth) {
    if (depth)
        descend(depth - 1);
    else
        spin();
    USE(depth);
}

KEPT void go_deep(void) {
    descend(DEPTH);
    USE(0);
}

KEPT void large_frame(int depth) {
    char buffer[LARGE_FRAME];
    memset(buffer, depth, sizeof buffer);
    if (depth)
        large_frame(depth - 1);
    else
        spin();
    USE(buffer);
}

KEPT void go_large(void) {
    large_frame(3);
    USE(0);
}

static void *do_nothing(void *argument) {
    return argument;
}

KEPT void start_thread_and_child(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, do_nothing, NULL);
    pthread_join(thread, NULL);
    pid_t child = vfork();
    if (child == 0)
        _exit(0);
    USE(waitpid(child, NULL, 0));
}

int main(int count, char **arguments) {
    static const struct {
        const char *name;
        void (*run)(void);
    } works[] = {{"libraries", use_libraries}, {"clock", read_clock},
                 {"signal", raise_signal},     {"deep", go_deep},
                 {"large", go_large},          {"clone", start_thread_and_child}};
    for (int i = 1; i < count; i++)
        for (size_t work = 0; work < sizeof works / sizeof *works; work++)
            for (clock_t end = clock() + CLOCKS_PER_SEC / 5;
                 strcmp(arguments[i], works[work].name) == 0 && clock() < end;)
                works[work].run();
}
