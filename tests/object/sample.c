/* Compiled into the objects that the tests publish. */
#include "tests/object/sample.h"

volatile int sample_cleanups;
void (*sample_callee)(const struct link *rest);

__attribute__((noinline)) static int hidden(int x) {
    return x * sample_cleanups;
}

static inline int twice(int x) {
    return hidden(x) + hidden(x + 1);
}

int sample_sum(int count) {
    int sum = 0;
    for (int i = 0; i < count; i++)
        sum += twice(i);
    return sum;
}

static int alias(int count) __attribute__((alias("sample_sum"), used));

static void count_cleanup(const int *step) {
    sample_cleanups += *step;
}

void sample_guarded(const struct link *rest) {
    __attribute__((cleanup(count_cleanup), unused)) int step = 1;
    sample_callee(rest);
}
