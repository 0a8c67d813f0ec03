/* pprof's profile.proto, gzipped. It has only integers and byte strings, and a message's fields may
 * come in any order, so each goes to the compressor as soon as it is known. */
#include <string.h>
#include <zlib.h>

#include "base/text.h"
#include "profile/report/call_tree.h"
#include "profile/report/writers.h"

enum field {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING_TABLE = 6,
    PROFILE_TIME_NANOS = 9,
    PROFILE_DURATION_NANOS = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_SAMPLE_TYPE = 14,
    VALUE_TYPE_TYPE = 1,
    VALUE_TYPE_UNIT = 2,
    SAMPLE_LOCATION_ID = 1,
    SAMPLE_VALUE = 2,
    SAMPLE_LABEL = 3,
    LABEL_KEY = 1,
    LABEL_STR = 2,
    MAPPING_ID = 1,
    MAPPING_FILENAME = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    LOCATION_ID = 1,
    LOCATION_MAPPING_ID = 2,
    LOCATION_LINE = 4,
    LINE_FUNCTION_ID = 1,
    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
};

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_BYTES = 2
};

enum {
    CHUNK_BYTES = 1 << 16,
    GZIP_WINDOW_BITS = 15 + 16,
    FRACTION_SCALE = 1000000
};

struct encoder {
    FILE *out;
    z_stream gzip;
    GString *profile; /* encoded, not yet compressed */
    GString *message; /* a field of the profile, being built */
    GString *inner;   /* a field of that */
    uint64_t strings;

    bool has_sample_counts;
    double scale[SIDES];
    uint64_t base_label;
    uint64_t true_string;
};

static void put_varint(GString *bytes, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(bytes, (char)(value | 0x80));
    g_string_append_c(bytes, (char)value);
}

static void put_number(GString *bytes, enum field field, uint64_t value) {
    put_varint(bytes, field << 3 | WIRE_VARINT);
    put_varint(bytes, value);
}

static void put_bytes(GString *bytes, enum field field, const char *data, size_t size) {
    put_varint(bytes, field << 3 | WIRE_BYTES);
    put_varint(bytes, size);
    g_string_append_len(bytes, data, (gssize)size);
}

static void end_inner(struct encoder *encoder, enum field field) {
    put_bytes(encoder->message, field, encoder->inner->str, encoder->inner->len);
    g_string_truncate(encoder->inner, 0);
}

static void compress_pending(struct encoder *encoder, int flush) {
    encoder->gzip.next_in = (Bytef *)encoder->profile->str;
    encoder->gzip.avail_in = (uInt)encoder->profile->len;
    do {
        Bytef chunk[CHUNK_BYTES];
        encoder->gzip.next_out = chunk;
        encoder->gzip.avail_out = sizeof chunk;
        deflate(&encoder->gzip, flush);
        fwrite(chunk, 1, sizeof chunk - encoder->gzip.avail_out, encoder->out);
    } while (encoder->gzip.avail_out == 0);
    encoder->gzip.next_out = NULL;
    g_string_truncate(encoder->profile, 0);
}

static void end_message(struct encoder *encoder, enum field field) {
    put_bytes(encoder->profile, field, encoder->message->str, encoder->message->len);
    g_string_truncate(encoder->message, 0);
    if (encoder->profile->len >= CHUNK_BYTES)
        compress_pending(encoder, Z_NO_FLUSH);
}

static uint64_t add_string(struct encoder *encoder, const char *text) {
    put_bytes(encoder->profile, PROFILE_STRING_TABLE, text, strlen(text));
    return encoder->strings++;
}

static void put_value_type(struct encoder *encoder, enum field field, uint64_t type,
                           uint64_t unit) {
    put_number(encoder->message, VALUE_TYPE_TYPE, type);
    put_number(encoder->message, VALUE_TYPE_UNIT, unit);
    end_message(encoder, field);
}

/* Clocks are "cpu" in "nanoseconds", as from Go, since Pyroscope and Parca know that pair. */
static void put_description(struct encoder *encoder, const struct profile *profile) {
    const struct profile_info *info = &profile->info;
    bool is_time = info->unit == WEIGHT_NANOSECONDS || info->sample_ns;
    g_autofree char *event = printable(info->event ? info->event : "events");
    if (encoder->has_sample_counts) {
        uint64_t samples = add_string(encoder, "samples");
        put_value_type(encoder, PROFILE_SAMPLE_TYPE, samples, add_string(encoder, "count"));
    }
    uint64_t type = add_string(encoder, is_time                       ? "cpu"
                                        : info->unit == WEIGHT_EVENTS ? event
                                                                      : "samples");
    bool is_scaled = encoder->scale[SIDE_PROFILE] != 1;
    uint64_t unit = add_string(encoder, is_time     ? "nanoseconds"
                                        : is_scaled ? "millionths"
                                                    : "count");
    put_value_type(encoder, PROFILE_SAMPLE_TYPE, type, unit);
    put_value_type(encoder, PROFILE_PERIOD_TYPE, type, unit);
    put_number(encoder->profile, PROFILE_DEFAULT_SAMPLE_TYPE, type);

    const struct profile_totals *totals = &profile->totals;
    if (info->sample_ns)
        put_number(encoder->profile, PROFILE_PERIOD, info->sample_ns);
    else if (totals->samples > 0)
        put_number(encoder->profile, PROFILE_PERIOD,
                   (uint64_t)MIN(totals->weight / totals->samples, 0x1p53));
    put_number(encoder->profile, PROFILE_TIME_NANOS, info->start_unix_ns);
    put_number(encoder->profile, PROFILE_DURATION_NANOS, info->duration_ns);
    const GPtrArray *notes = profile->notes;
    for (guint i = 0; i < notes->len; i++)
        put_number(encoder->profile, PROFILE_COMMENT, add_string(encoder, notes->pdata[i]));
}

/* A mapping for each kind carries the kind, and tells readers that nothing is left to symbolize. */
static void put_mappings(struct encoder *encoder) {
    for (enum frame_kind kind = 0; kind < FRAME_KINDS; kind++) {
        g_autofree char *name = g_strconcat("[", frame_kind_name(kind), "]", NULL);
        put_number(encoder->message, MAPPING_ID, kind + 1);
        put_number(encoder->message, MAPPING_FILENAME, add_string(encoder, name));
        put_number(encoder->message, MAPPING_HAS_FUNCTIONS, true);
        end_message(encoder, PROFILE_MAPPING);
    }
}

/* No system name: pprof shortens a name that equals it, which would merge overloads. */
static void put_frame(struct encoder *encoder, uint64_t id, const struct function *function) {
    put_number(encoder->message, FUNCTION_ID, id);
    put_number(encoder->message, FUNCTION_NAME, add_string(encoder, function->name));
    end_message(encoder, PROFILE_FUNCTION);

    put_number(encoder->message, LOCATION_ID, id);
    put_number(encoder->message, LOCATION_MAPPING_ID, function->kind + 1);
    put_number(encoder->inner, LINE_FUNCTION_ID, id);
    end_inner(encoder, LOCATION_LINE);
    end_message(encoder, PROFILE_LOCATION);
}

static uint64_t rounded(double value) {
    value = CLAMP(value, -0x1p62, 0x1p62);
    return (uint64_t)(int64_t)(value + (value < 0 ? -0.5 : 0.5));
}

/* The base's samples are negative and labelled, as `pprof -diff_base` writes them. */
static void put_sample(struct encoder *encoder, const struct box *box, const function_id *path,
                       enum side side) {
    for (uint32_t depth = box->depth + 1; depth-- > 0;)
        put_varint(encoder->inner, (uint64_t)path[depth] + 1);
    end_inner(encoder, SAMPLE_LOCATION_ID);
    if (encoder->has_sample_counts)
        put_varint(encoder->inner, rounded(box->samples));
    put_varint(encoder->inner, rounded(box->self[side] * encoder->scale[side]));
    end_inner(encoder, SAMPLE_VALUE);
    if (side == SIDE_BASE) {
        put_number(encoder->inner, LABEL_KEY, encoder->base_label);
        put_number(encoder->inner, LABEL_STR, encoder->true_string);
        end_inner(encoder, SAMPLE_LABEL);
    }
    end_message(encoder, PROFILE_SAMPLE);
}

static void put_stacks(struct encoder *encoder, const struct call_tree *tree) {
    for (function_id frame = 0; frame < tree->function_count; frame++)
        put_frame(encoder, (uint64_t)frame + 1, &tree->functions[frame]);
    g_autofree function_id *path = g_new0(function_id, tree->box_count);
    for (const struct box *box = tree->boxes; box < tree->boxes + tree->box_count; box++) {
        path[box->depth] = box->function;
        for (enum side side = 0; side < SIDES; side++)
            if (box->self[side] > 0)
                put_sample(encoder, box, path, side);
    }
}

static bool has_fractions(const struct call_tree *tree, enum side side) {
    for (uint32_t i = 0; i < tree->box_count; i++)
        if (tree->boxes[i].self[side] != (double)rounded(tree->boxes[i].self[side]))
            return true;
    return false;
}

void write_pprof(FILE *out, const struct profile *profile, const struct profile *base) {
    g_autoptr(CallTree) tree = call_tree_new(profile, base, BY_NAME_AND_KIND);
    g_autoptr(GString) pending = g_string_new(NULL);
    g_autoptr(GString) message = g_string_new(NULL);
    g_autoptr(GString) inner = g_string_new(NULL);
    const struct profile_info *info = &profile->info;
    bool counts_samples = info->unit == WEIGHT_SAMPLES && !info->sample_ns;
    bool is_scaled =
        counts_samples && (has_fractions(tree, SIDE_PROFILE) || has_fractions(tree, SIDE_BASE));
    double scale = is_scaled ? FRACTION_SCALE : (double)MAX(info->sample_ns, 1);
    struct encoder encoder = {
        .out = out,
        .profile = pending,
        .message = message,
        .inner = inner,
        .has_sample_counts = !base && !counts_samples,
        .scale = {scale, -scale * base_scale(profile, base)},
    };
    if (deflateInit2(&encoder.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    add_string(&encoder, "");
    if (base) {
        encoder.base_label = add_string(&encoder, "pprof::base");
        encoder.true_string = add_string(&encoder, "true");
    }
    put_description(&encoder, profile);
    put_mappings(&encoder);
    put_stacks(&encoder, tree);
    compress_pending(&encoder, Z_FINISH);
    deflateEnd(&encoder.gzip);
}
