/* pprof's profile.proto, gzipped, with all that the profile holds. The samples of one stack and
 * thread are one for pprof, and a field of ours keeps their times. */
#include "profile/report/call_tree.h"
#include "profile/report/pprof/code.h"
#include "profile/report/writers.h"

#define FRACTION_SCALE 1000000

/* What each of pprof's samples has for values. */
struct values {
    bool has_count;
    bool in_millionths;
    double scale[SIDES];
};

/* Clocks are "cpu" or "wall" in "nanoseconds", since Pyroscope and Parca know those pairs. */
static void put_description(struct encoder *encoder, const struct profile *profile,
                            const struct values *values) {
    const struct profile_info *info = &profile->info;
    const char *type = "samples", *unit = values->in_millionths ? UNIT_MILLIONTHS : "count";
    if (info->unit == WEIGHT_NANOSECONDS || info->sample_ns) {
        type = info->wall ? "wall" : "cpu";
        unit = "nanoseconds";
    } else if (info->unit == WEIGHT_EVENTS) {
        type = info->event ?: "events";
    }
    if (values->has_count)
        put_value_type(encoder, PROFILE_SAMPLE_TYPE, "samples", "count");
    put_value_type(encoder, PROFILE_SAMPLE_TYPE, type, unit);
    put_value_type(encoder, PROFILE_PERIOD_TYPE, type, unit);

    GString *out = encoder->profile;
    const struct profile_totals *totals = &profile->totals;
    double mean = totals->samples > 0 ? totals->weight / totals->samples : 0;
    wire_put_number(out, PROFILE_DEFAULT_SAMPLE_TYPE, encoder_string(encoder, type));
    wire_put_number(out, PROFILE_PERIOD, info->sample_ns ?: (uint64_t)MIN(mean, 0x1p53));
    wire_put_number(out, PROFILE_TIME_NANOS, info->start_unix_ns);
    wire_put_number(out, PROFILE_DURATION_NANOS, info->duration_ns);
    for (guint i = 0; i < profile->notes->len; i++)
        wire_put_number(out, PROFILE_COMMENT, encoder_string(encoder, profile->notes->pdata[i]));
}

static void put_recording(struct encoder *encoder, const struct profile *profile, enum side side) {
    const struct profile_info *info = &profile->info;
    put_text(encoder, RECORDING_TITLE, info->title);
    put_text(encoder, RECORDING_EVENT, info->event);
    put_number(encoder, RECORDING_UNIT, info->unit);
    put_number(encoder, RECORDING_SAMPLE_NS, info->sample_ns);
    put_number(encoder, RECORDING_LOST_SAMPLES, info->lost_samples);
    put_number(encoder, RECORDING_START, info->start_time);
    put_number(encoder, RECORDING_HAS_TIMES, info->has_times);
    put_number(encoder, RECORDING_WALL, info->wall);
    put_number(encoder, RECORDING_STACKS_UNWOUND, info->stacks_unwound);
    put_number(encoder, RECORDING_SAMPLED_LIVE, info->sampled_live);
    put_number(encoder, RECORDING_DURATION, info->duration_ns);
    put_text(encoder, RECORDING_HOST, info->host);
    put_number(encoder, RECORDING_IS_WINDOWED, info->is_windowed);
    end_message(encoder, side == SIDE_BASE ? PROFILE_BASE_RECORDING : PROFILE_RECORDING);

    for (guint i = 0; side == SIDE_PROFILE && i < profile->gaps->len; i++) {
        put_number(encoder, GAP_FROM, g_array_index(profile->gaps, struct interval, i).from);
        put_number(encoder, GAP_TO, g_array_index(profile->gaps, struct interval, i).to);
        end_message(encoder, PROFILE_GAP);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, profile->process_names);
    for (gpointer pid, name; g_hash_table_iter_next(&each, &pid, &name);) {
        put_number(encoder, PROCESS_PID, GPOINTER_TO_UINT(pid));
        put_text(encoder, PROCESS_NAME, name);
        end_message(encoder, side == SIDE_BASE ? PROFILE_BASE_PROCESS : PROFILE_PROCESS);
    }
}

/* Each stack's place in a walk of the tree, for g_free. Neighbours there share their callers, which
 * makes the file small and quick to read. */
static uint32_t *rank_stacks(const struct stack_table *stacks) {
    uint32_t count = stacks->stacks->len;
    uint32_t *rank = g_new0(uint32_t, count);
    g_autofree uint32_t *descendants = g_new0(uint32_t, count);
    for (stack_id id = count - 1; id > 0; id--) {
        uint32_t *of_caller = &descendants[stack_table_at(stacks, id)->caller];
        rank[id] = *of_caller + 1;
        *of_caller += descendants[id] + 1;
    }
    for (stack_id id = 1; id < count; id++)
        rank[id] += rank[stack_table_at(stacks, id)->caller];
    return rank;
}

struct ranked_sample {
    uint32_t rank;
    const struct profile_sample *sample;
};

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_groups(const struct ranked_sample *left, const struct ranked_sample *right) {
    const struct profile_sample *a = left->sample, *b = right->sample;
    return COMPARE(left->rank, right->rank) ?: COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid)
           ?: COMPARE(a->labels, b->labels) ?: a->is_waiting - b->is_waiting ?: a->unnamed_function - b->unnamed_function;
}

static int by_group_and_time(gconstpointer left, gconstpointer right) {
    const struct ranked_sample *a = left, *b = right;
    return compare_groups(a, b) ?: COMPARE(a->sample->time, b->sample->time);
}

static void put_stack_and_labels(struct written_code *code, const struct profile_sample *sample) {
    struct encoder *encoder = code->encoder;
    stack_id root = put_stack(code, sample->stack);
    const struct function *thread =
        profile_function(code->profile, profile_top(code->profile, root)->frames->function);
    put_label(encoder, LABEL_THREAD, thread->kind == FRAME_THREAD ? thread->name : NULL, 0);
    put_label(encoder, LABEL_PID, NULL, sample->pid);
    put_label(encoder, LABEL_TID, NULL, sample->tid);
    struct process_labels labels = profile_labels(code->profile, sample);
    put_label(encoder, LABEL_PROCESS, labels.name, 0);
    put_label(encoder, LABEL_UNIT, labels.unit, 0);
    put_label(encoder, LABEL_CONTAINER, labels.container, 0);
    put_label(encoder, LABEL_HOST, code->profile->info.host, 0);
    put_label(encoder, LABEL_STATE, sample->is_waiting ? STATE_WAITING : NULL, 0);
    put_number(encoder, SAMPLE_UNNAMED_FUNCTION, sample->unnamed_function);
}

static uint64_t rounded(double value) {
    value = CLAMP(value, -0x1p62, 0x1p62);
    return (uint64_t)(int64_t)(value + (value < 0 ? -0.5 : 0.5));
}

/* The base's samples are negative and labelled, as `pprof -diff_base` writes them. */
static void put_group(struct written_code *code, const struct ranked_sample *first,
                      const struct ranked_sample *end, const struct values *values,
                      enum side side) {
    struct encoder *encoder = code->encoder;
    put_stack_and_labels(code, first->sample);
    put_label(encoder, LABEL_BASE, side == SIDE_BASE ? "true" : NULL, 0);
    double count = 0, weight = 0;
    uint64_t time = code->profile->info.start_time;
    for (const struct ranked_sample *each = first; each < end; each++) {
        count += profile_sample_count(code->profile, each->sample);
        weight += each->sample->weight;
        wire_put_varint(encoder->inner, each->sample->time - time);
        wire_put_varint(encoder->inner, weight_to_bits(each->sample->weight));
        time = each->sample->time;
    }
    end_inner(encoder, SAMPLE_PARTS);
    if (values->has_count)
        wire_put_varint(encoder->inner, rounded(count));
    wire_put_varint(encoder->inner, rounded(weight * values->scale[side]));
    end_inner(encoder, SAMPLE_VALUE);
    end_message(encoder, PROFILE_SAMPLE);
}

static void put_samples(struct encoder *encoder, const struct profile *profile,
                        const struct values *values, enum side side) {
    guint count = profile->samples->len;
    g_autofree uint32_t *rank = rank_stacks(&profile->stacks);
    g_autofree struct ranked_sample *sorted = g_new(struct ranked_sample, MAX(count, 1));
    for (guint i = 0; i < count; i++) {
        const struct profile_sample *sample = profile_sample(profile, i);
        sorted[i] = (struct ranked_sample){rank[sample->stack], sample};
    }
    qsort(sorted, count, sizeof *sorted, by_group_and_time);

    struct written_code code = written_code_new(encoder, profile);
    if (side == SIDE_PROFILE)
        put_versions(&code);
    for (guint first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_groups(&sorted[first], &sorted[end]) == 0)
            end++;
        put_group(&code, sorted + first, sorted + end, values, side);
    }
    written_code_clear(&code);
}

static bool has_fractions(const struct profile *profile) {
    for (guint i = 0; profile && i < profile->samples->len; i++) {
        double weight = profile_sample(profile, i)->weight;
        if (weight != (double)rounded(weight))
            return true;
    }
    return false;
}

void write_pprof(FILE *out, const struct profile *profile, const struct profile *base) {
    const struct profile_info *info = &profile->info;
    bool counts_samples = info->unit == WEIGHT_SAMPLES && !info->sample_ns;
    bool in_millionths = counts_samples && (has_fractions(profile) || has_fractions(base));
    double scale = in_millionths ? FRACTION_SCALE : profile_time_scale(profile);
    struct values values = {
        .has_count = !base && !counts_samples,
        .in_millionths = in_millionths,
        .scale = {scale, -scale * base_scale(profile, base)},
    };
    struct encoder encoder;
    encoder_begin(&encoder, out);
    put_description(&encoder, profile, &values);
    put_recording(&encoder, profile, SIDE_PROFILE);
    if (base)
        put_recording(&encoder, base, SIDE_BASE);
    put_mappings(&encoder);
    put_samples(&encoder, profile, &values, SIDE_PROFILE);
    if (base)
        put_samples(&encoder, base, &values, SIDE_BASE);
    encoder_finish(&encoder);
}
