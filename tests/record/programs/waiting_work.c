/* Runs and waits in several ways, and prints the nanoseconds that each took by its own clock.
 *
 *   waiting_work ROUNDS TRIPS [DEEP_SLEEPERS]
 *
 * It first says "ready", and waits for a line of input, or its end. A trip is two context switches.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static void

static int requests[2], replies[2];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_named;
static long trips;

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void ask(char request) {
    if (write(requests[1], &request, 1) != 1 || read(replies[0], &request, 1) != 1)
        abort();
}

static void take_name(const char *name) {
    pthread_setname_np(pthread_self(), name);
    pthread_barrier_wait(&all_named);
}

static void *serve(void *unused) {
    take_name("server");
    for (char request; read(requests[0], &request, 1) == 1;) {
        if (request == 'l')
            pthread_mutex_lock(&lock);
        if (request == 'r')
            usleep(2000);
        if (write(replies[1], &request, 1) != 1)
            abort();
        if (request == 'l') {
            usleep(3000);
            pthread_mutex_unlock(&lock);
        }
    }
    return unused;
}

static void *sleep_forever(void *unused) {
    take_name("sleeper");
    pause();
    return unused;
}

static void *sleep_deeply(void *unused) {
    volatile char frame[56 << 10];
    for (size_t i = 0; i < sizeof frame; i += 512)
        frame[i] = 0;
    take_name("deep");
    pause();
    return frame[0] ? NULL : unused;
}

static void start_threads(unsigned deep_count) {
    pthread_barrier_init(&all_named, NULL, deep_count + 3);
    pthread_t thread;
    for (unsigned i = 0; i < deep_count + 2; i++)
        if (pthread_create(&thread, NULL,
                           i == 0   ? serve
                           : i == 1 ? sleep_forever
                                    : sleep_deeply,
                           NULL))
            abort();
    pthread_barrier_wait(&all_named);
}

STEP compute(void) {
    for (long end = now() + 4000000; now() < end;)
        continue;
}

STEP take_nap(void) {
    usleep(700);
}

STEP take_lock(void) {
    ask('l');
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
}

STEP read_reply(void) {
    ask('r');
}

STEP chatter(void) {
    for (long i = 0; i < trips; i++)
        ask('c');
}

int main(int count, char **arguments) {
    struct {
        const char *name;
        void (*run)(void);
        long ns;
    } steps[] = {{"compute", compute, 0},
                 {"take_nap", take_nap, 0},
                 {"take_lock", take_lock, 0},
                 {"read_reply", read_reply, 0},
                 {"chatter", chatter, 0}};
    const size_t step_count = sizeof steps / sizeof *steps;
    if (count < 3 || pipe(requests) || pipe(replies))
        return EXIT_FAILURE;
    trips = strtol(arguments[2], NULL, 10);
    start_threads(count > 3 ? (unsigned)strtoul(arguments[3], NULL, 10) : 0);
    puts("ready");
    fflush(stdout);
    getchar();
    for (long rounds = strtol(arguments[1], NULL, 10); rounds > 0; rounds--) {
        for (size_t i = 0; i < step_count; i++) {
            long began = now();
            steps[i].run();
            steps[i].ns += now() - began;
        }
    }
    for (size_t i = 0; i < step_count; i++)
        printf("%s %ld\n", steps[i].name, steps[i].ns);
}
