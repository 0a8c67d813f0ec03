#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/perfmap/measure.h"

enum {
    SYMBOLS = 1000000,
    QUERIES = 300000,
    LAST_DIGIT = 23
};

static int compare(const void *key, const void *element) {
    const struct perfmap_range *range = element;
    uintptr_t address = (uintptr_t)key, start = (uintptr_t)range->code;
    return address < start ? -1 : address - start >= range->size;
}

static struct perfmap_range ranges[SYMBOLS];
static char names[SYMBOLS][NAME_SIZE];
static const char *queries[QUERIES];

/* Sizes from 16 to 1,024 bytes. A lookup never reads the code, so none need exist. */
static void publish_ranges(struct perfmap *map) {
    uintptr_t address = (uintptr_t)1 << 44;
    for (size_t i = 0; i < SYMBOLS; i++) {
        ranges[i] = (struct perfmap_range){(const void *)address, 16 + (size_t)random() % 1009};
        snprintf(names[i], NAME_SIZE, "Module::function_%07zu", i);
        must(perfmap_publish(map, names[i], ranges[i].code, ranges[i].size));
        address += (ranges[i].size + 15) / 16 * 16;
    }
}

static void compare_lookups(struct perfmap *map) {
    double ours[ROUNDS], theirs[ROUNDS];
    char name[NAME_SIZE] = "";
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
            if (found)
                memcpy(name, names[found - ranges], sizeof name);
            their_sum += found ? found->size + name[LAST_DIGIT] : 0;
        }
        double middle = now_ns();
        for (size_t i = 0; i < QUERIES; i++) {
            struct perfmap_range found;
            if (perfmap_lookup(map, queries[i], &found, name, sizeof name) == 0)
                our_sum += found.size + name[LAST_DIGIT];
        }
        ours[round] = (now_ns() - middle) / QUERIES;
        theirs[round] = (middle - start) / QUERIES;
        must(our_sum == their_sum ? 0 : -EDOM);
    }
    print_speed("lookup, with the name", median(ours), "bsearch", median(theirs));
}

void bench_lookup(void) {
    struct perfmap *map = open_with(PERFMAP_SINKS_NONE, PERFMAP_CACHE_UNSET);
    publish_ranges(map);
    compare_lookups(map);
    close_and_clean(map);
}
