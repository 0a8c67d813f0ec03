#include "daemon/collector/feed_set.h"

#include <string.h>

#include "profile/formats/journal_reader.h"

void feed_set_clear(struct feed_set *set) {
    while (set->count)
        feed_free(set->feeds[--set->count]);
}

struct feed *feed_set_get(const struct feed_set *set, uint64_t id) {
    for (unsigned i = set->count; i-- > 0;)
        if (set->feeds[i]->id == id)
            return set->feeds[i];
    return NULL;
}

static unsigned least_useful(const struct feed_set *set) {
    for (unsigned i = 0; i < set->count; i++)
        if (!set->feeds[i]->journal || set->feeds[i]->journal->journal.end == JOURNAL_CLOSED)
            return i;
    return 0;
}

void feed_set_add(struct feed_set *set, struct feed *feed) {
    if (set->count == MAX_FEEDS) {
        unsigned old = least_useful(set);
        feed_free(set->feeds[old]);
        memmove(&set->feeds[old], &set->feeds[old + 1], (--set->count - old) * sizeof *set->feeds);
        set->dropped_one = true;
    }
    set->feeds[set->count++] = feed;
}

void feed_set_limit(struct feed_set *set, size_t memory) {
    size_t used = feed_set_usage(set).memory;
    for (unsigned i = 0; i < set->count; i++) {
        struct code_table *table = set->feeds[i]->table;
        size_t others = used - code_table_usage(table).bytes;
        code_table_set_limit(table, memory - MIN(memory, others));
    }
}

struct feed_set_usage feed_set_usage(const struct feed_set *set) {
    struct feed_set_usage sum = {.complete = !set->dropped_one};
    for (unsigned i = 0; i < set->count; i++) {
        const struct feed *feed = set->feeds[i];
        struct code_table_usage usage = code_table_usage(feed->table);
        sum.live += usage.live;
        sum.retired += usage.retired;
        sum.memory += feed_memory(feed);
        sum.descriptors += feed->journal != NULL;
        sum.complete &= feed_is_complete(feed);
        sum.missed_loads |= feed->lost_track || usage.refused;
    }
    return sum;
}

/* Where addresses are not randomized, only the journals may show that there was an exec. */
static void end_if_replaced(const struct feed_set *set, struct feed *feed) {
    for (unsigned i = 0; feed->exec_id && i < set->count; i++) {
        const struct feed *other = set->feeds[i];
        if (other->exec_id && other->exec_id != feed->exec_id &&
            other->first_time > feed->first_time)
            code_table_retire_all(feed->table, other->first_time);
    }
}

void feed_set_settle(struct feed_set *set) {
    for (unsigned i = 0; i < set->count; i++) {
        feed_settle(set->feeds[i]);
        end_if_replaced(set, set->feeds[i]);
    }
}

uint64_t feed_set_first_time(const struct feed_set *set) {
    uint64_t first = TIME_NEVER;
    for (unsigned i = 0; i < set->count; i++)
        first = MIN(first, set->feeds[i]->first_time);
    return first;
}

static bool is_overwritten(const struct feed_set *set, unsigned owner,
                           const struct code_symbol *symbol, uint64_t time) {
    const struct span *span = &symbol->span;
    for (unsigned i = 0; i < set->count; i++) {
        if (i == owner)
            continue;
        const struct code_table *table = set->feeds[i]->table;
        const struct code_symbol *other = code_table_find(table, span->address, time);
        if (!other || other->span.since <= span->since)
            other = code_table_next(table, span->address);
        if (other && other->span.address < span->address + span->size &&
            other->span.since > span->since && other->span.since <= time)
            return true;
    }
    return false;
}

const struct code_symbol *feed_set_find(const struct feed_set *set, uint64_t address,
                                        uint64_t time) {
    const struct code_symbol *latest = NULL;
    for (unsigned i = 0; i < set->count; i++) {
        const struct code_symbol *symbol = code_table_find(set->feeds[i]->table, address, time);
        if (symbol && (!latest || symbol->span.since > latest->span.since) &&
            !is_overwritten(set, i, symbol, time))
            latest = symbol;
    }
    return latest;
}

const struct code_symbol *feed_set_next(const struct feed_set *set, uint64_t address) {
    for (;;) {
        const struct code_symbol *lowest = NULL;
        unsigned owner = 0;
        for (unsigned i = 0; i < set->count; i++) {
            const struct code_symbol *symbol = code_table_next(set->feeds[i]->table, address);
            if (symbol && (!lowest || symbol->span.address < lowest->span.address ||
                           (symbol->span.address == lowest->span.address &&
                            symbol->span.since > lowest->span.since))) {
                lowest = symbol;
                owner = i;
            }
        }
        if (!lowest || !is_overwritten(set, owner, lowest, TIME_LATEST))
            return lowest;
        address = lowest->span.address + 1;
    }
}
