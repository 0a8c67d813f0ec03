#include "bench/perfmap/measure.h"

enum {
    COUNT = 2048 * BATCH,
    ELF_SYMBOL_SIZE = 24 + 25 /* the entry and the name */
};

static double time_install(const struct perfmap_symbol *symbols, enum perfmap_code_cache cache) {
    struct perfmap *map = open_with(PERFMAP_SINKS_NONE, cache);
    void *entries[BATCH];
    double start = now_ns();
    for (size_t i = 0; i < COUNT; i += BATCH)
        must(perfmap_install_batch(map, symbols + i, BATCH, entries));
    double each = (now_ns() - start) / COUNT;
    close_and_clean(map);
    return each;
}

void bench_install(void) {
    /* Both sides copy from one buffer, as from an assembler's. */
    struct perfmap_symbol *symbols = make_symbols(COUNT);
    for (size_t i = 0; i < COUNT; i++)
        symbols[i].code = symbols[0].code;
    double image[ROUNDS], anonymous[ROUNDS], theirs[ROUNDS];
    double file_pages[ROUNDS], shared_pages[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        theirs[round] = time_asmjit(symbols[0].code, COUNT);
        image[round] = time_install(symbols, PERFMAP_CACHE_IMAGE);
        anonymous[round] = time_install(symbols, PERFMAP_CACHE_ANONYMOUS);
        file_pages[round] =
            time_bare_pages(COUNT, CODE_STRIDE + ELF_SYMBOL_SIZE, PERFMAP_CACHE_IMAGE);
        shared_pages[round] = time_bare_pages(COUNT, CODE_STRIDE, PERFMAP_CACHE_ANONYMOUS);
    }
    print_speed("batched install, image", median(image), "AsmJit", median(theirs));
    print_floor("the kernel's part alone", median(file_pages), median(theirs));
    print_speed("batched install, anonymous", median(anonymous), "AsmJit", median(theirs));
    print_floor("the kernel's part alone", median(shared_pages), median(theirs));
}
