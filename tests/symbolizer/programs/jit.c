/* Usage: symbolizer_jit reuse|fork|churn
 * Runs generated loops, each from a caller of the same name: the caller says which name is right.
 * It waits for the end of its input before it churns or ends. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <stubscope/perfmap.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/support/count_down.h"

typedef void loop(long count);

static struct perfmap *map;
static char *code;

static void publish(const char *name) {
    if (perfmap_publish(map, name, code, sizeof count_down) < 0)
        abort();
}

/* The text keeps the compiler from merging callers. */
#define CALLER(name)                                                      \
    __attribute__((noinline)) static void call_##name(void) {             \
        __asm__ volatile("" : : "r"(#name));                              \
        for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;) \
            ((loop *)code)(1000000);                                      \
    }
CALLER(first)
CALLER(second)
CALLER(third)

/* The child runs inherited code after its parent has put other code there, and then its own. */
static void with_child(void) {
    pid_t child = fork();
    if (child == 0) {
        usleep(10000);
        call_first();
        publish("third");
        call_third();
        exit(0);
    }
    publish("second");
    call_second();
    waitpid(child, NULL, 0);
}

static void churn(void) {
    struct perfmap_stats stats = {.size = sizeof stats};
    getchar();
    while (perfmap_get_stats(map, &stats) == 0 && stats.history_drops < 3)
        publish("churn");
}

int main(int argc, char **argv) {
    code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (argc != 2 || code == MAP_FAILED || perfmap_open(NULL, &map) < 0)
        return 1;
    memcpy(code, count_down, sizeof count_down);
    __builtin___clear_cache(code, code + sizeof count_down);
    publish("first");
    call_first();
    if (strcmp(argv[1], "fork") == 0) {
        with_child();
        return 0;
    }
    if (strcmp(argv[1], "churn") == 0)
        churn();
    publish("second");
    call_second();
    getchar();
    return 0;
}
