/* gcc inlines each of the first two functions into itself, but only one really recurses. */
#include <stdio.h>

void guarded(int count) {
    if (__builtin_expect(count <= 0, 1))
        return;
    for (int i = 0; i < count; i++)
        printf("%d of %d\n", i, count);
    for (int i = 0; i < count; i++)
        printf("%d left\n", count - i);
    puts("done");
}

static inline int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

int (*volatile kept)(int) = fibonacci;
void (*volatile also_kept)(int) = guarded;

int main(int count, __attribute__((unused)) char **arguments) {
    return kept(count);
}
