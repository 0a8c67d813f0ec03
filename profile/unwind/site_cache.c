#include "profile/unwind/site_cache.h"

#include "base/hash.h"

#define SET_BITS 14
#define WAYS 2
#define SHARED_MAX 16384

struct entry {
    const struct recorded_process *process;
    uint64_t pc;
    struct time_range holds;
    struct site site;
    uint64_t owner; /* a hash of the mapping and the symbol that the site was made from */
    uint32_t generation;
    bool interrupted;
    bool is_settled; /* by a native file's table, which holds for as long as its mapping */
};

struct site_cache {
    uint32_t generation;
    uint32_t settled_since; /* the generation of the last removal */
    /* Sites share their rows, of which even a large program has few. */
    GHashTable *rows;
    GHashTable *interpreters;
    struct entry sets[1 << SET_BITS][WAYS];
};

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * GOLDEN_RATIO;
    return hash ^ hash >> 32;
}

static guint hash_row(gconstpointer key) {
    const struct row *row = key;
    uint64_t hash = 0, word;
    for (size_t at = 0; at < offsetof(struct row, rules) + row->count * sizeof *row->rules;
         at += sizeof word) {
        memcpy(&word, (const uint8_t *)row + at, sizeof word);
        hash = mix(hash, word);
    }
    return (guint)hash;
}

static gboolean rows_equal(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(struct row)) == 0;
}

static guint hash_interpreter(gconstpointer key) {
    const struct interpreter_range *range = key;
    return (guint)mix((uint64_t)range->function.offset, (uint64_t)range->position.offset);
}

static gboolean interpreters_equal(gconstpointer one, gconstpointer other) {
    const struct interpreter_range *a = one, *b = other;
    return a->flags == b->flags && memcmp(&a->function, &b->function, sizeof a->function) == 0 &&
           memcmp(&a->position, &b->position, sizeof a->position) == 0;
}

struct site_cache *site_cache_new(void) {
    struct site_cache *cache = g_new0(struct site_cache, 1);
    cache->generation = 1;
    cache->rows = g_hash_table_new_full(hash_row, rows_equal, g_free, NULL);
    cache->interpreters = g_hash_table_new_full(hash_interpreter, interpreters_equal, g_free, NULL);
    return cache;
}

void site_cache_free(struct site_cache *cache) {
    g_hash_table_unref(cache->rows);
    g_hash_table_unref(cache->interpreters);
    g_free(cache);
}

void site_cache_refresh(struct site_cache *cache, bool after_removal) {
    cache->generation++;
    if (after_removal)
        cache->settled_since = cache->generation;
}

void site_cache_trim(struct site_cache *cache) {
    if (g_hash_table_size(cache->rows) + g_hash_table_size(cache->interpreters) < SHARED_MAX)
        return;
    g_hash_table_remove_all(cache->rows);
    g_hash_table_remove_all(cache->interpreters);
    memset(cache->sets, 0, sizeof cache->sets);
}

static gconstpointer share(GHashTable *table, gconstpointer value, size_t size) {
    gpointer shared = value ? g_hash_table_lookup(table, value) : NULL;
    if (value && !shared)
        g_hash_table_add(table, shared = g_memdup2(value, size));
    return shared;
}

/* Pointers would not do: what was evicted leaves its memory to something else. */
static uint64_t hash_owner(const struct recorded_process *process, const struct code_owner *owner) {
    uint64_t hash = mix(process->began, (uint64_t)process->code->pid);
    const struct mapping *mapping = owner->mapping;
    const struct code_match *match = &owner->match;
    if (mapping)
        hash =
            mix(mix(mix(hash, mapping->span.since), mapping->offset), (uintptr_t)mapping->binary);
    if (match->symbol)
        hash =
            mix(mix(mix(hash, match->symbol->span.since), match->symbol->span.address),
                (uint64_t)match->symbol->index << 2 | (match->rival ? 2 : 0) | match->has_namesake);
    return hash;
}

static bool is_for(const struct entry *entry, struct moment moment, uint64_t pc, bool interrupted) {
    return entry->pc == pc && entry->process == moment.process && entry->interrupted == interrupted;
}

static void check_owner(struct site_cache *cache, struct entry *entry, struct moment moment,
                        uint64_t pc, bool interrupted) {
    struct code_owner owner = code_owner_at(moment, pc - !interrupted);
    uint64_t hash = hash_owner(moment.process, &owner);
    bool is_current = entry->generation == cache->generation;
    if (!is_for(entry, moment, pc, interrupted) || entry->owner != hash ||
        !(is_current || entry->site.flags & SITE_LASTS)) {
        struct row row;
        struct site site = site_describe(moment, &owner, pc, interrupted, &row);
        site.row = share(cache->rows, site.row, sizeof row);
        *entry = (struct entry){moment.process, pc, .site = site, hash, .interrupted = interrupted};
    }
    entry->holds = owner.holds;
    entry->is_settled = owner.holds.to == TIME_LATEST && !owner.match.symbol &&
                        entry->site.flags & SITE_FROM_TABLE && owner.mapping &&
                        owner.mapping->binary && !binary_has_generated_code(owner.mapping->binary);
}

static struct site fill(struct site_cache *cache, struct entry *entry, struct moment moment,
                        uint64_t pc, bool interrupted) {
    if (is_for(entry, moment, pc, interrupted) && entry->is_settled &&
        entry->generation >= cache->settled_since && entry->holds.from <= moment.time)
        entry->holds.to = TIME_LATEST;
    else
        check_owner(cache, entry, moment, pc, interrupted);
    const struct interpreter_range *range = interpreter_at(moment, pc - !interrupted);
    entry->site.interpreter = share(cache->interpreters, range, sizeof *range);
    if (range)
        entry->holds.to = MIN(entry->holds.to, range->ended - 1);
    entry->generation = cache->generation;
    return entry->site;
}

struct site site_cache_get(struct site_cache *cache, struct moment moment, uint64_t pc,
                           bool interrupted) {
    if (!moment.process)
        return (struct site){.cause = STACK_NOT_MAPPED};
    struct entry *set = cache->sets[hash_slot(pc + (uintptr_t)moment.process, SET_BITS)];
    struct entry *entry = &set[!is_for(&set[0], moment, pc, interrupted)];
    if (!is_for(entry, moment, pc, interrupted)) {
        set[1] = set[0];
        entry = &set[0];
    } else if (entry->generation == cache->generation && entry->holds.to &&
               entry->holds.from <= moment.time && moment.time <= entry->holds.to) {
        return entry->site;
    }
    return fill(cache, entry, moment, pc, interrupted);
}
