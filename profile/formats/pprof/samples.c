#include "profile/formats/pprof/samples.h"

#include "base/error.h"
#include "profile/formats/pprof/sample_reader.h"

/* A few bytes can claim any count, and each sample takes memory. */
#define MAX_SUMMED_SAMPLES 10000000

struct reader {
    struct sample_reader samples;
    uint64_t summed;
    bool has_negatives;
};

static void reader_clear(struct reader *reader) {
    sample_reader_clear(&reader->samples);
}

static bool is_of_base(struct pprof_tables *tables, struct wire message) {
    for (struct wire_field label; wire_find_field(&message, SAMPLE_LABEL, &label);)
        if (g_strcmp0(pprof_text(tables, label.bytes, LABEL_KEY), LABEL_BASE) == 0)
            return true;
    return false;
}

static void add_parts(struct pprof_tables *tables, struct wire parts, struct profile_sample sample,
                      double factor) {
    for (uint64_t step, bits; wire_next_varint(&parts, &step) && wire_next_varint(&parts, &bits);) {
        sample.time += step;
        sample.weight = weight_from_bits(bits) * factor;
        if (sample.weight >= 0)
            profile_add_sample(tables->profile, sample);
        else
            tables->is_damaged = true;
    }
    tables->is_damaged |= wire_size(parts) > 0;
}

/* The profile counts each of its samples once, so a sum is split into equal whole numbers. */
static void add_sum(struct profile *profile, struct profile_sample sample, uint64_t sum,
                    uint64_t count, const struct pprof_columns *columns) {
    for (uint64_t i = 0; i < count; i++) {
        uint64_t part = sum / count + (i < sum % count);
        sample.weight = (double)part * columns->factor / columns->divisor;
        profile_add_sample(profile, sample);
    }
}

/* Returns the limit that the sample is past, or NULL. */
static const char *add_sample(struct reader *reader, struct wire message,
                              const struct pprof_columns *columns, uint64_t start) {
    struct pprof_tables *tables = reader->samples.tables;
    GArray *numbers = reader->samples.numbers;
    if (!wire_is_whole(message) || !wire_numbers(message, SAMPLE_VALUE, numbers, columns->total) ||
        numbers->len != columns->total) {
        tables->is_damaged = true;
        return NULL;
    }
    int64_t sum = g_array_index(numbers, int64_t, columns->weight);
    int64_t count =
        columns->count == NO_COLUMN ? 0 : g_array_index(numbers, int64_t, columns->count);
    bool in_base = sum <= 0 && is_of_base(tables, message);
    tables->has_base |= in_base;
    reader->has_negatives |= sum < 0 && !in_base;
    if (in_base) {
        sum = (int64_t) - (uint64_t)sum;
        count = (int64_t) - (uint64_t)count;
    }
    count = MAX(count, 1);
    struct wire rest = message;
    struct wire_field parts;
    bool has_parts = tables->own.at && wire_find_field(&rest, SAMPLE_PARTS, &parts);
    if (in_base != columns->of_base || (!has_parts && sum <= 0))
        return NULL;
    struct profile_sample sample = {.time = start};
    if (!pprof_read_sample(&reader->samples, message, &sample))
        return "a stack is broken, or has over 100,000 frames";
    if (has_parts)
        add_parts(tables, parts.bytes, sample, columns->part_factor);
    else if (count > 1 && (reader->summed += (uint64_t)count) > MAX_SUMMED_SAMPLES)
        return "it sums over 10,000,000 samples; '--event samples' reads their counts alone";
    else
        add_sum(tables->profile, sample, (uint64_t)sum, (uint64_t)count, columns);
    return tables->profile->totals.weight > 0x1p63 ? "its total weight is over 2^63" : NULL;
}

bool pprof_add_samples(struct pprof_tables *tables, const struct pprof_columns *columns,
                       uint64_t start, const char *name, GError **error) {
    __attribute__((cleanup(reader_clear))) struct reader reader = {.samples =
                                                                       sample_reader_new(tables)};
    for (guint i = 0; !tables->is_damaged && i < tables->samples->len; i++) {
        const char *limit =
            add_sample(&reader, g_array_index(tables->samples, struct wire, i), columns, start);
        if (limit)
            return fail_with(error, ERROR_LIMIT, "cannot read %s: %s", name, limit);
    }
    if (reader.has_negatives && !columns->of_base)
        profile_note(tables->profile,
                     "%s has negative samples, which are left out; to compare two profiles, give "
                     "one of them to --diff",
                     name);
    return true;
}
