#include "perfmap/base/range_cache.h"

#include <sys/mman.h>

enum {
    FEWEST_LINES = 1 << 15,
    MOST_LINES = 1 << 22,
    RANGES_IN_A_LINE = 10,
    WORTHWHILE_COUNT = 200000,
    LARGEST_RANGE = 1 << 15,
    NARROWEST_SHIFT = 7,
    WIDEST_SHIFT = 14,
    ADDRESS_BITS = 48,
};

/* A word is a size above a start, which counts from the stretch's own. 0 is free. */
struct range_line {
    _Atomic uint32_t words[15];
    _Atomic uint32_t tag;
};

#define MAPPED_SIZE (MOST_LINES * sizeof(struct range_line))
#define LOAD(place) atomic_load_explicit(place, memory_order_acquire)
#define STORE(place, value) atomic_store_explicit(place, value, memory_order_release)

static uint32_t lines_for(uint64_t count) {
    uint32_t lines = FEWEST_LINES;
    while (lines < MOST_LINES && lines < count / RANGES_IN_A_LINE)
        lines *= 2;
    return count < WORTHWHILE_COUNT ? 1 : lines;
}

bool pm_range_cache_is_misfit(const struct range_cache *cache, uint64_t count) {
    uint32_t lines = LOAD(&cache->mask) + 1;
    return cache->lines != MAP_FAILED && (lines < lines_for(count) || lines > lines_for(2 * count));
}

/* Were it writable from the start, a host that locks its memory would get all of it at once. */
static struct range_line *map_lines(void) {
    struct range_line *lines =
        mmap(NULL, MAPPED_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (lines == MAP_FAILED)
        return MAP_FAILED;
    munlock(lines, MAPPED_SIZE);
    madvise(lines, MAPPED_SIZE, MADV_HUGEPAGE);
    if (mprotect(lines, MAPPED_SIZE, PROT_READ | PROT_WRITE) == 0)
        return lines;
    munmap(lines, MAPPED_SIZE);
    return MAP_FAILED;
}

void pm_range_cache_reset(struct range_cache *cache, uint64_t count, uint64_t mean_size) {
    if (!cache->lines) {
        cache->lines = map_lines();
        if (cache->lines == MAP_FAILED)
            return;
    } else if (madvise(cache->lines, MAPPED_SIZE, MADV_DONTNEED) < 0) {
        /* The host has locked its memory. */
        for (size_t i = 0; i <= LOAD(&cache->mask); i++)
            for (size_t word = 0; word < ARRAY_SIZE(cache->lines->words); word++)
                STORE(&cache->lines[i].words[word], 0);
    }
    unsigned shift = NARROWEST_SHIFT;
    while (shift < WIDEST_SHIFT && (uint64_t)2 << shift <= mean_size * (RANGES_IN_A_LINE + 3))
        shift++;
    STORE(&cache->shift, shift);
    STORE(&cache->mask, lines_for(count) - 1);
    STORE(&cache->version, LOAD(&cache->version) + 1);
}

void pm_range_cache_destroy(struct range_cache *cache) {
    if (cache->lines && cache->lines != MAP_FAILED)
        munmap(cache->lines, MAPPED_SIZE);
}

static bool is_empty(const struct range_line *line) {
    uint32_t any = 0;
    for (size_t i = 0; i < ARRAY_SIZE(line->words); i++)
        any |= LOAD(&line->words[i]);
    return !any;
}

static void replace_word(struct range_line *line, uint32_t old, uint32_t word) {
    for (size_t i = 0; i < ARRAY_SIZE(line->words); i++) {
        if (LOAD(&line->words[i]) == old) {
            STORE(&line->words[i], word);
            return;
        }
    }
}

static inline void change(struct range_cache *cache, uintptr_t start, size_t size, bool adding) {
    unsigned shift = LOAD(&cache->shift);
    if (size > LARGEST_RANGE || start >> ADDRESS_BITS)
        return;
    for (uintptr_t stretch = start >> shift; stretch <= (start + size - 1) >> shift; stretch++) {
        struct range_line *line = &cache->lines[stretch & LOAD(&cache->mask)];
        uint32_t tag = (uint32_t)(stretch / FEWEST_LINES);
        uint32_t word = (uint32_t)size << 16 | (uint16_t)(start - (stretch << shift));
        if (adding && LOAD(&line->tag) != tag && is_empty(line))
            STORE(&line->tag, tag);
        if (LOAD(&line->tag) == tag)
            replace_word(line, adding ? 0 : word, adding ? word : 0);
    }
}

void pm_range_cache_add(struct range_cache *cache, uintptr_t start, size_t size) {
    change(cache, start, size, true);
}

void pm_range_cache_remove(struct range_cache *cache, uintptr_t start, size_t size) {
    change(cache, start, size, false);
    STORE(&cache->version, LOAD(&cache->version) + 1);
}

typedef int32_t words4 __attribute__((vector_size(16), may_alias));
typedef uint32_t unsigned4 __attribute__((vector_size(16)));

static inline words4 if_covering(words4 words, int32_t offset) {
    words4 into = (words4)((uint32_t)offset - (unsigned4)words) & 0xffff;
    return words & (into < (words4)((unsigned4)words >> 16));
}

/* Without a branch on each word, so that several lookups can wait for memory at once. The words are
 * read while the writer may store one, and count only if the version then proves unchanged. */
__attribute__((no_sanitize("thread"))) struct perfmap_range
pm_range_cache_find(const struct range_cache *cache, uintptr_t address) {
    unsigned version = LOAD(&cache->version), shift = LOAD(&cache->shift);
    uintptr_t stretch = address >> shift, base = stretch << shift;
    const struct range_line *line = &cache->lines[stretch & LOAD(&cache->mask)];
    const words4 *words = (const words4 *)line;
    int32_t offset = (int32_t)(address - base);
    uint32_t tag = LOAD(&line->tag);
    words4 found = if_covering(words[0], offset) | if_covering(words[1], offset) |
                   if_covering(words[2], offset) |
                   if_covering(words[3] & (words4){-1, -1, -1, 0}, offset);
    uint64_t halves[2];
    memcpy(halves, &found, sizeof halves);
    uint64_t both = halves[0] | halves[1];
    uint32_t word = (uint32_t)(both | both >> 32);
    atomic_thread_fence(memory_order_acquire);
    bool is_sound = tag == stretch / FEWEST_LINES && LOAD(&line->tag) == tag &&
                    LOAD(&cache->version) == version;
    return (struct perfmap_range){(const void *)(base + (int16_t)word), is_sound ? word >> 16 : 0};
}
