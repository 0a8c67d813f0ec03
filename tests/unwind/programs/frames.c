/* Functions with each kind of frame that a compiler makes. They call no library. */
#include <stdint.h>

/* Weak, so that the compiler calls them as it would those of another file. */
#define KEPT __attribute__((weak, used, visibility("hidden")))
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

KEPT long leaf(long n) {
    USE(n);
    return n * 3;
}

KEPT long tail_call(long n) {
    return leaf(n + 1);
}

KEPT long many_registers(long n) {
    long a = leaf(n), b = leaf(a), c = leaf(b), d = leaf(c), e = leaf(d), f = leaf(e);
    return (a * b + c) * (d + e * f) + tail_call(n) * n;
}

KEPT long large_frame(long n) {
    char buffer[5000];
    USE(buffer);
    return leaf(n) + 1;
}

KEPT long varying_frame(long n) {
    char *buffer = __builtin_alloca((unsigned long)n * 24);
    USE(buffer);
    return many_registers(n) + 1;
}

KEPT long realigned_frame(long n) {
    _Alignas(64) char aligned[64];
    char *buffer = __builtin_alloca((unsigned long)n);
    USE(aligned);
    USE(buffer);
    return large_frame(n) + 1;
}

/* It makes its frame only on the way to the call. */
KEPT long recursive(long n) {
    if (n == 0)
        return 0;
    long result = recursive(n - 1);
    USE(result);
    return result + n;
}

KEPT long choose(long n) {
    switch (n) {
    case 0:
        return tail_call(n);
    case 1:
        return many_registers(n) + 1;
    case 2:
        return large_frame(n) + 2;
    case 3:
        return varying_frame(n) + 3;
    case 4:
        return realigned_frame(n) + 4;
    default:
        return recursive(n) + 5;
    }
}

__attribute__((visibility("default"))) long run_frames(long count);
long run_frames(long count) {
    long (*volatile call)(long) = choose;
    long sum = 0;
    for (long n = 0; n < count; n++)
        sum += call(n);
    return sum;
}
