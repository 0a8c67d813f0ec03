/* What the JIT "generates". Its code needs no relocation, and keeps no frame pointer. */
#define KEEP __attribute__((noinline, used))

static KEEP long first_three(long rounds) {
    volatile long sums[40];
    sums[0] = 1;
    for (long i = 0; i < 3 * rounds; i++)
        sums[0] = sums[0] * 3 + i;
    return sums[0];
}

static KEEP long first_one(long rounds) {
    volatile long sums[40];
    sums[0] = 2;
    for (long i = 0; i < rounds; i++)
        sums[0] = sums[0] * 3 + i;
    return sums[0];
}

static KEEP long first_entry(long rounds) {
    return first_three(rounds) + first_one(rounds);
}
