/* Usage: text_spin MILLISECONDS [THREAD]. Uses that much processor time in code of each kind that
 * tools spell in a way of their own, under a thread name that ends in a number. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

typedef void counting_function(volatile int *left);

static volatile unsigned counter;

__attribute__((always_inline)) static inline void count_to(int end) {
    /* A local in memory makes the compiler build a frame. */
    for (volatile int i = 0; i < end; i++)
        counter++;
}

#define SPINNER(name, symbol, end)              \
    void name(void) __asm__(symbol);            \
    __attribute__((noinline)) void name(void) { \
        count_to(end);                          \
    }

/* Each call outlasts the period of sampling, or the timer could fall in step and always miss it. */
SPINNER(spin, "spin", 10000000)
SPINNER(like_an_address, "add", 2000000)
SPINNER(cpp_template, "_ZN12_GLOBAL__N_13BoxIPFviPcEEclEv", 2000001)
SPINNER(rust_method, "_ZN4demo5Queue4push17h0123456789abcdefE", 2000002)

/* It has no address in it, so a copy runs anywhere. */
__attribute__((noinline, section("copied"))) static void count_down(volatile int *left) {
    for (volatile int step = 1; *left > 0;)
        *left -= step;
}
extern const char copied_start[] __asm__("__start_copied"), copied_end[] __asm__("__stop_copied");

/* With more code than its load address, each address in it could also be an offset into its file.
 */
__asm__(".pushsection padding, \"ax\"; .skip 5 << 20; .popsection");

static counting_function *generate(FILE *map, const char *name) {
    size_t size = (size_t)(copied_end - copied_start);
    char *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, copied_start, size);
    __builtin___clear_cache(code, code + size);
    mprotect(code, size, PROT_READ | PROT_EXEC);
    fprintf(map, "%lx %zx %s\n", (unsigned long)code, size, name);
    return (counting_function *)code;
}

int main(int argc, char **argv) {
    prctl(PR_SET_NAME, argc > 2 ? argv[2] : "spin 1");
    char path[32];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "we");
    counting_function *const counters[] = {
        count_down,
        generate(map, "JS:*get size (/a b/c.js:1:2)"),
        generate(map, "Ldemo/Outer;::run->Ldemo/Inner;::step"),
    };
    fclose(map);

    int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    static char buffer[1 << 24];
    clock_t end = argc > 1 ? strtol(argv[1], NULL, 10) * (CLOCKS_PER_SEC / 1000) : 0;
    while (clock() < end && read(zeros, buffer, sizeof buffer) > 0) {
        spin();
        like_an_address();
        cpp_template();
        rust_method();
        for (size_t i = 0; i < sizeof counters / sizeof *counters; i++)
            counters[i](&(int){2000000});
        for (int i = 0; i < 50000; i++)
            clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
    }
    return 0;
}
