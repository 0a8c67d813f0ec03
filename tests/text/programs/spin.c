/* Usage: text_spin MILLISECONDS. Uses that much processor time in spin(), under a thread name that
 * ends in a number. */
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

static volatile unsigned counter;

__attribute__((noinline)) static void spin(void) {
    /* A local in memory makes the compiler build a frame. */
    for (volatile int i = 0; i < 1000000; i++)
        counter++;
}

int main(int argc, char **argv) {
    prctl(PR_SET_NAME, "spin 1");
    clock_t end = argc > 1 ? strtol(argv[1], NULL, 10) * (CLOCKS_PER_SEC / 1000) : 0;
    while (clock() < end)
        spin();
    return 0;
}
