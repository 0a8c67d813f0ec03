#include <errno.h>
#include <stdlib.h>

#include "bench/perfmap/measure.h"

enum {
    SYMBOLS = 1000000,
    QUERIES = 300000
};

static int compare(const void *key, const void *element) {
    const struct perfmap_range *range = element;
    uintptr_t address = (uintptr_t)key, start = (uintptr_t)range->code;
    return address < start ? -1 : address - start >= range->size;
}

/* Sizes from 16 to 1,024 bytes. A lookup never reads the code, so none need exist. */
static void publish_ranges(struct perfmap *map, struct perfmap_range *ranges) {
    uintptr_t address = (uintptr_t)1 << 44;
    for (size_t i = 0; i < SYMBOLS; i++) {
        ranges[i] = (struct perfmap_range){(const void *)address, 16 + (size_t)random() % 1009};
        must(perfmap_publish(map, "Module::function_0000000", ranges[i].code, ranges[i].size));
        address += (ranges[i].size + 15) / 16 * 16;
    }
}

void bench_lookup(void) {
    static struct perfmap_range ranges[SYMBOLS];
    static const char *queries[QUERIES];
    struct perfmap *map = open_with(PERFMAP_SINKS_NONE, PERFMAP_CACHE_UNSET);
    publish_ranges(map, ranges);

    double ours[ROUNDS], theirs[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < QUERIES; i++) {
            const struct perfmap_range *range = &ranges[random() % SYMBOLS];
            queries[i] = (const char *)range->code + (size_t)random() % range->size;
        }
        size_t our_sum = 0, their_sum = 0;
        double start = now_ns();
        for (size_t i = 0; i < QUERIES; i++) {
            const struct perfmap_range *found =
                bsearch(queries[i], ranges, SYMBOLS, sizeof *ranges, compare);
            their_sum += found ? found->size : 0;
        }
        double middle = now_ns();
        for (size_t i = 0; i < QUERIES; i++) {
            struct perfmap_range found;
            our_sum += perfmap_lookup(map, queries[i], &found, NULL, 0) == 0 ? found.size : 0;
        }
        ours[round] = (now_ns() - middle) / QUERIES;
        theirs[round] = (middle - start) / QUERIES;
        must(our_sum == their_sum ? 0 : -EDOM);
    }
    print_speed("lookup among a million", median(ours), "bsearch", median(theirs), 5);
    close_and_clean(map);
}
