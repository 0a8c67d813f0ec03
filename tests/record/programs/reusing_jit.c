/* A JIT that puts function_0, function_1 and so on at one address in turn. Its own record of which
 * runs is its thread's name, turn_N. With "await", it first waits for the end of its input. With
 * "litter", it also publishes about 50 MB of code that never runs, and ends by printing the most
 * that its folder's disk has held. Whenever its files were replaced, it says "replaced" and waits
 * for a byte of input. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include <stubscope/perfmap.h>

#define FUNCTIONS 100
#define NANOSECONDS_EACH 4000000

/* Builds a frame, and counts its argument down. */
#ifdef __x86_64__
static const uint8_t countdown[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xcf, 0x75, 0xfc, 0x5d, 0xc3};
#else
static const uint32_t countdown[] = {0xa9bf7bfd, 0x910003fd, 0x71000400,
                                     0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
#endif

static int64_t thread_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

__attribute__((noinline)) static void run_generated(void (*function)(unsigned)) {
    for (int64_t end = thread_nanoseconds() + NANOSECONDS_EACH; thread_nanoseconds() < end;)
        function(1000000);
}

static void pause_if_replaced(struct perfmap *perfmap) {
    static uint64_t drops;
    struct perfmap_stats stats = {.size = sizeof stats};
    if (perfmap_get_stats(perfmap, &stats) != 0 || stats.history_drops == drops)
        return;
    drops = stats.history_drops;
    puts("replaced");
    fflush(stdout);
    getchar();
}

/* Returns how much of the disk is in use. */
static uint64_t litter(struct perfmap *perfmap) {
    static const uint8_t filler[64];
    char name[1024] = "";
    memset(name, 'n', sizeof name - 1);
    void *entry;
    for (int i = 0; i < 100; i++)
        if (perfmap_install(perfmap, name, filler, sizeof filler, &entry) == 0)
            perfmap_retire(perfmap, entry);
    struct statvfs disk = {0};
    statvfs(getenv("STUBSCOPE_DIR") ?: ".", &disk);
    return (disk.f_blocks - disk.f_bfree) * disk.f_frsize;
}

int main(int argc, char **argv) {
    struct perfmap *perfmap;
    char *code = mmap(NULL, sizeof countdown, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (code == MAP_FAILED || perfmap_open(NULL, &perfmap) != 0)
        return 1;
    memcpy(code, countdown, sizeof countdown);
    __builtin___clear_cache(code, code + sizeof countdown);
    printf("%d\n", getpid());
    fflush(stdout);
    if (argc > 1 && strcmp(argv[1], "await") == 0)
        getchar();

    bool litters = argc > 1 && strcmp(argv[argc - 1], "litter") == 0;
    uint64_t most_used = 0;
    for (int turn = 0; turn < FUNCTIONS; turn++) {
        char name[32];
        snprintf(name, sizeof name, "function_%d", turn);
        if (perfmap_publish(perfmap, name, code, sizeof countdown) != 0)
            return 1;
        snprintf(name, sizeof name, "turn_%d", turn);
        prctl(PR_SET_NAME, name);
        run_generated((void (*)(unsigned))code);
        prctl(PR_SET_NAME, "between");
        perfmap_retire(perfmap, code);
        uint64_t used = litters ? litter(perfmap) : 0;
        most_used = used > most_used ? used : most_used;
        if (litters)
            pause_if_replaced(perfmap);
    }
    if (litters)
        printf("%ju\n", (uintmax_t)most_used);
    perfmap_close(perfmap);
    return 0;
}
