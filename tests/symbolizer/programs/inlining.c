/* Spends its time three inlined calls deep. */
#define INLINED static inline __attribute__((always_inline))

volatile unsigned long sink;

INLINED unsigned long mix(unsigned long value) {
    return value * 31 + sink;
}

INLINED unsigned long round_of(unsigned long value) {
    for (int i = 0; i < 1000; i++)
        value = mix(value) ^ value >> 3;
    return value;
}

__attribute__((noinline)) static void work(void) {
    for (int i = 0; i < 30000; i++)
        sink = round_of(sink);
}

int main(void) {
    work();
    return 0;
}
