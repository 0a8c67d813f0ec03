#include "profile/formats/pprof/samples.h"

#include <string.h>

#include "base/error.h"
#include "profile/formats/text/lines.h"

/* A few bytes can claim any count, and each sample takes memory. */
#define MAX_SUMMED_SAMPLES 10000000
#define MOST_UNWANTED 8

/* One level of a stack, from the root. */
struct level {
    uint64_t location; /* in the file */
    stack_id stack;
    bool is_incomplete;
};

struct reader {
    struct pprof_tables *tables;
    GArray *numbers;
    /* The sample before. Most share many callers with it, which then need no lookup. */
    GArray *levels;
    const char *thread;
    struct process_labels labels;
    labels_id labels_id;
    uint64_t summed;
    bool has_negatives;
};

static enum frame_kind kind_at(const struct profile *profile, location_id location) {
    return profile_function(profile, profile_location(profile, location)->frames->function)->kind;
}

/* Returns the thread's name, or NULL. */
static const char *read_labels(struct reader *reader, struct wire message,
                               struct profile_sample *sample) {
    static const char *const thread_keys[] = {LABEL_THREAD, "thread name", "thread_name", NULL};
    struct pprof_tables *tables = reader->tables;
    struct process_labels labels = {0};
    const char *thread = NULL;
    for (struct wire_field label; wire_find_field(&message, SAMPLE_LABEL, &label);) {
        const char *key = pprof_text(tables, label.bytes, LABEL_KEY) ?: "";
        if (strcmp(key, LABEL_PID) == 0)
            sample->pid = (pid_t)wire_number(label.bytes, LABEL_NUM);
        else if (strcmp(key, LABEL_TID) == 0)
            sample->tid = (pid_t)wire_number(label.bytes, LABEL_NUM);
        else if (strcmp(key, LABEL_STATE) == 0)
            sample->is_waiting =
                !g_strcmp0(pprof_text(tables, label.bytes, LABEL_STR), STATE_WAITING);
        else if (strcmp(key, LABEL_PROCESS) == 0)
            labels.name = pprof_text(tables, label.bytes, LABEL_STR);
        else if (strcmp(key, LABEL_UNIT) == 0)
            labels.unit = pprof_text(tables, label.bytes, LABEL_STR);
        else if (strcmp(key, LABEL_CONTAINER) == 0)
            labels.container = pprof_text(tables, label.bytes, LABEL_STR);
        else if (g_strv_contains(thread_keys, key))
            thread = pprof_text(tables, label.bytes, LABEL_STR);
    }
    if (memcmp(&labels, &reader->labels, sizeof labels) != 0)
        reader->labels_id = profile_add_labels(tables->profile, reader->labels = labels);
    sample->labels = reader->labels_id;
    return thread;
}

static bool is_of_base(struct pprof_tables *tables, struct wire message) {
    for (struct wire_field label; wire_find_field(&message, SAMPLE_LABEL, &label);)
        if (g_strcmp0(pprof_text(tables, label.bytes, LABEL_KEY), LABEL_BASE) == 0)
            return true;
    return false;
}

/* From the locations' ids, which are in `numbers` with the root last. */
static struct level read_stack(struct reader *reader, const char *thread) {
    struct profile *profile = reader->tables->profile;
    guint depth = reader->numbers->len;
    guint shared = thread == reader->thread ? MIN(depth, reader->levels->len) : 0;
    reader->thread = thread;
    g_array_set_size(reader->levels, depth);
    struct level caller = {0};
    for (guint i = 0; i < depth; i++) {
        struct level *level = &g_array_index(reader->levels, struct level, i);
        uint64_t id = g_array_index(reader->numbers, uint64_t, depth - 1 - i);
        if (i >= shared || level->location != id) {
            shared = 0;
            location_id location = pprof_location(reader->tables, id);
            if (i == 0 && thread && kind_at(profile, location) != FRAME_THREAD)
                caller.stack = profile_push(profile, EMPTY_STACK,
                                            profile_add_named(profile, thread, FRAME_THREAD));
            *level = (struct level){id, profile_push(profile, caller.stack, location),
                                    caller.is_incomplete ||
                                        (i < 2 && kind_at(profile, location) == FRAME_INCOMPLETE)};
        }
        caller = *level;
    }
    return caller;
}

/* All but its time and weight. Returns the limit that it is past, or NULL. */
static const char *read_sample(struct reader *reader, struct wire message,
                               struct profile_sample *sample) {
    if (!wire_numbers(message, SAMPLE_LOCATION_ID, reader->numbers, MAX_STACK_DEPTH))
        return "a stack is broken, or has over 100,000 frames";
    sample->unnamed_function =
        (uint8_t)pprof_choice(reader->tables, message, SAMPLE_UNNAMED_FUNCTION, CAUSE_COUNT);
    struct level top = read_stack(reader, read_labels(reader, message, sample));
    sample->stack = top.stack;
    sample->is_incomplete = top.is_incomplete;
    return NULL;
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
    struct pprof_tables *tables = reader->tables;
    GArray *numbers = reader->numbers;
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
    const char *limit = read_sample(reader, message, &sample);
    if (limit)
        return limit;
    if (has_parts)
        add_parts(tables, parts.bytes, sample, columns->part_factor);
    else if (count > 1 && (reader->summed += (uint64_t)count) > MAX_SUMMED_SAMPLES)
        return "it sums over 10,000,000 samples; '--event samples' reads their counts alone";
    else
        add_sum(tables->profile, sample, (uint64_t)sum, (uint64_t)count, columns);
    return tables->profile->totals.weight > 0x1p63 ? "its total weight is over 2^63" : NULL;
}

/* One of the samples that a message sums. */
struct part {
    struct wire message;
    uint64_t time;
    double weight;
};

/* Neighbours in our files share their callers, so each branch of the tree keeps its weight to
 * within a run. Only the stacks that are drawn are read, which is what saves the time. */
static void draw_from(struct reader *reader, const GArray *parts, guint most, GRand *random) {
    struct profile *profile = reader->tables->profile;
    guint length = (parts->len + most - 1) / most;
    for (guint first = 0, end; first < parts->len; first = end) {
        end = MIN(first + length, parts->len);
        const struct part *drawn =
            &g_array_index(parts, struct part, g_rand_int_range(random, (int)first, (int)end));
        struct profile_sample sample = {.time = drawn->time};
        for (guint i = first; i < end; i++)
            sample.weight += g_array_index(parts, struct part, i).weight;
        if (sample.weight >= 0 && !read_sample(reader, drawn->message, &sample))
            profile_add_sample(profile, sample);
        else
            reader->tables->is_damaged = true;
    }
}

static bool is_wanted(struct reader *reader, struct wire message, const struct thinning *thinning) {
    if (!thinning->wants)
        return true;
    struct profile_sample sample = {0};
    read_labels(reader, message, &sample);
    return thinning->wants(thinning->selection, reader->labels, sample.pid);
}

static void add_thinned(struct reader *reader, const struct pprof_columns *columns,
                        uint64_t start) {
    g_autoptr(GArray) wanted = g_array_new(FALSE, FALSE, sizeof(struct part));
    g_autoptr(GArray) others = g_array_new(FALSE, FALSE, sizeof(struct part));
    struct wire rest = reader->tables->fields;
    for (struct wire_field field, list; wire_find_field(&rest, PROFILE_SAMPLE, &field);) {
        struct part part = {field.bytes, .time = start};
        GArray *parts = is_wanted(reader, part.message, columns->thinning) ? wanted : others;
        if (!wire_find_field(&field.bytes, SAMPLE_PARTS, &list))
            continue;
        for (uint64_t step, bits;
             wire_next_varint(&list.bytes, &step) && wire_next_varint(&list.bytes, &bits);) {
            part.time += step;
            part.weight = weight_from_bits(bits) * columns->part_factor;
            g_array_append_val(parts, part);
        }
    }
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)(start ^ start >> 32));
    guint most = columns->thinning->most;
    struct profile_info *info = &reader->tables->profile->info;
    info->thinning = MAX(info->thinning, (wanted->len + most - 1) / most);
    draw_from(reader, wanted, most, random);
    draw_from(reader, others, MOST_UNWANTED, random);
}

bool pprof_add_samples(struct pprof_tables *tables, const struct pprof_columns *columns,
                       uint64_t start, const char *name, GError **error) {
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    g_autoptr(GArray) levels = g_array_new(FALSE, FALSE, sizeof(struct level));
    struct reader reader = {.tables = tables, .numbers = numbers, .levels = levels};
    if (columns->thinning) {
        add_thinned(&reader, columns, start);
        return true;
    }
    struct wire rest = tables->fields;
    for (struct wire_field field;
         !tables->is_damaged && wire_find_field(&rest, PROFILE_SAMPLE, &field);) {
        const char *limit = add_sample(&reader, field.bytes, columns, start);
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
