#include "profile/formats/pprof/thinning.h"

#include <string.h>

#include "base/hash.h"
#include "profile/formats/pprof/sample_reader.h"

/* One of the samples that a message sums. */
struct part {
    struct wire message;
    uint64_t time;
    double weight;
};

struct stratum {
    bool is_wanted;
    const char *thread;           /* only if it is not */
    struct profile_sample labels; /* of its first sample */
    GArray *parts;
};

struct thinner {
    struct sample_reader reader;
    const struct thinning *thinning;
    GPtrArray *strata;
    GHashTable *by_labels; /* by their bytes, which spares reading them for each sample */
    guint wanted;
};

static void stratum_free(gpointer data) {
    struct stratum *stratum = data;
    g_array_unref(stratum->parts);
    g_free(stratum);
}

static guint hash_bytes(gconstpointer key) {
    struct wire rest = *(const struct wire *)key;
    uint64_t hash = 0;
    for (uint64_t word; wire_size(rest) >= sizeof word; rest.at += sizeof word) {
        memcpy(&word, rest.at, sizeof word);
        hash = (hash ^ hash >> 32 ^ word) * GOLDEN_RATIO;
    }
    return (guint)(hash >> 32);
}

static gboolean equal_bytes(gconstpointer left, gconstpointer right) {
    const struct wire *a = left, *b = right;
    return wire_size(*a) == wire_size(*b) && memcmp(a->at, b->at, wire_size(*a)) == 0;
}

static struct stratum *stratum_of(struct thinner *thinner, struct wire labels) {
    struct stratum *stratum = g_hash_table_lookup(thinner->by_labels, &labels), own = {0};
    if (stratum)
        return stratum;
    const struct thinning *thinning = thinner->thinning;
    const char *thread = pprof_read_labels(&thinner->reader, labels, &own.labels);
    own.is_wanted = thinning->wants(thinning->selection, thinner->reader.labels, own.labels.pid,
                                    own.labels.tid, thread);
    own.thread = own.is_wanted ? NULL : thread;
    for (guint i = 0; !stratum && i < thinner->strata->len; i++) {
        struct stratum *each = thinner->strata->pdata[i];
        if (each->labels.labels == own.labels.labels && each->is_wanted == own.is_wanted &&
            each->thread == own.thread)
            stratum = each;
    }
    if (!stratum) {
        own.parts = g_array_new(FALSE, FALSE, sizeof(struct part));
        g_ptr_array_add(thinner->strata, stratum = g_memdup2(&own, sizeof own));
    }
    g_hash_table_insert(thinner->by_labels, g_memdup2(&labels, sizeof labels), stratum);
    return stratum;
}

/* In our files, the labels are between the locations and the parts. */
static void sort_parts(struct thinner *thinner, struct part part, double factor) {
    struct wire rest = part.message;
    struct wire_field field;
    if (!wire_find_field(&rest, SAMPLE_LOCATION_ID, &field))
        return;
    struct wire labels = {rest.at, rest.at};
    while (wire_next_field(&rest, &field) && field.id != SAMPLE_PARTS)
        labels.end = rest.at;
    if (field.id != SAMPLE_PARTS)
        return;
    struct stratum *stratum = stratum_of(thinner, labels);
    struct interval range = thinner->thinning->range;
    for (uint64_t step, bits;
         wire_next_varint(&field.bytes, &step) && wire_next_varint(&field.bytes, &bits);) {
        part.time += step;
        part.weight = weight_from_bits(bits) * factor;
        if (!(part.weight >= 0)) {
            thinner->reader.tables->is_damaged = true;
        } else if (part.time >= range.from && part.time < range.to) {
            g_array_append_val(stratum->parts, part);
            thinner->wanted += stratum->is_wanted;
        }
    }
}

/* Neighbours in our files share their callers, so each branch of the tree keeps its weight to
 * within a run. Only the stacks that are drawn are read, which is what saves the time. */
static void draw_from(struct sample_reader *reader, const struct stratum *stratum, guint length,
                      GRand *random) {
    struct profile *profile = reader->tables->profile;
    const GArray *parts = stratum->parts;
    for (guint first = 0, end; first < parts->len; first = end) {
        end = stratum->is_wanted ? MIN(first + length, parts->len) : parts->len;
        const struct part *drawn =
            &g_array_index(parts, struct part, g_rand_int_range(random, (int)first, (int)end));
        struct profile_sample sample = stratum->labels;
        sample.time = drawn->time;
        for (guint i = first; i < end; i++)
            sample.weight += g_array_index(parts, struct part, i).weight;
        if (stratum->thread)
            sample.stack = profile_push(profile, EMPTY_STACK,
                                        profile_add_named(profile, stratum->thread, FRAME_THREAD));
        else if (!pprof_read_sample(reader, drawn->message, &sample))
            reader->tables->is_damaged = true;
        profile_add_sample(profile, sample);
    }
}

void pprof_add_thinned(struct pprof_tables *tables, const struct thinning *thinning, uint64_t start,
                       double factor) {
    g_autoptr(GPtrArray) strata = g_ptr_array_new_with_free_func(stratum_free);
    g_autoptr(GHashTable) by_labels = g_hash_table_new_full(hash_bytes, equal_bytes, g_free, NULL);
    struct thinner thinner = {sample_reader_new(tables), thinning, strata, by_labels, 0};
    for (guint i = 0; i < tables->samples->len; i++)
        sort_parts(&thinner,
                   (struct part){g_array_index(tables->samples, struct wire, i), .time = start},
                   factor);

    guint length = (thinner.wanted + thinning->most - 1) / thinning->most;
    struct profile_info *info = &tables->profile->info;
    info->thinning = MAX(info->thinning, length);
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)(start ^ start >> 32));
    for (guint i = 0; i < strata->len; i++)
        draw_from(&thinner.reader, strata->pdata[i], length, random);
    sample_reader_clear(&thinner.reader);
}
