/* main calls outer, that middle, and that leaf, for an eighth of a second of processor time. Where
 * the compiler inlines, `step` lies in middle. Tests find the lines by their comments. */
#include <time.h>

#define CALLED __attribute__((noinline))
volatile long sink;

CALLED static long leaf(long x) {
    for (int i = 0; i < 100000; i++)
        sink += x; /* in leaf */
    return sink;
}

static inline long step(long x) {
    return leaf(x) ^ sink; /* in step */
}

CALLED long middle(long x) {
    volatile long frame[20];
    frame[x & 15] = step(x); /* in middle */
    return frame[x & 15];
}

long outer(long x) __asm__("_Z5outerl"); /* as C++ would name it */
CALLED long outer(long x) {
    return middle(x) * x + sink; /* in outer */
}

int main(void) {
    for (clock_t end = clock() + CLOCKS_PER_SEC / 8; clock() < end;)
        outer(sink); /* in main */
    return 0;
}
